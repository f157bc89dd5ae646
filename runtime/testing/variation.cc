#include "runtime/testing/variation.h"

#include "absl/algorithm/container.h"

namespace tenon::core {

Variation::Variation(Model& model, const Inference& inference, Chooser& chooser)
    : model_(model),
      editor_(model, Editor::Journal::kOff),
      inference_(inference),
      num_inferred_(model.num_values()),
      chooser_(chooser) {
  focus_ = ChooseNode();
}

void Variation::Finish() {
  const std::vector<const Node*> nodes = Nodes();
  std::vector<const Graph*> graphs = {&model_.graph()};
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if ((*node)->is_removed()) continue;
    absl::c_copy((*node)->subgraphs(), std::back_inserter(graphs));
    if (!(*node)->is_used()) editor_.Remove(**node);
  }
  for (const Graph* graph : graphs) {
    std::vector<Declaration> results;
    for (const Declaration& result : graph->notes().outputs) results.push_back({result.name});
    editor_.DeclareResults(*graph, std::move(results));
  }
  const absl::Span<const Value* const> inputs = model_.graph().inputs();
  for (const Value* input : std::vector(inputs.begin(), inputs.end())) {
    if (input->is_used()) continue;
    editor_.SetDefault(*input, Tensor::Scalar(false));
    editor_.Freeze(*input);
  }
  for (const Value* constant : model_.Constants()) {
    if (!constant->is_used()) editor_.Release(*constant);
  }
}

std::vector<const Node*> Variation::Nodes() const {
  std::vector<const Node*> nodes;
  ForEachNode(model_.graph(), [&](const Node& node) { nodes.push_back(&node); });
  return nodes;
}

std::vector<const Value*> Variation::Sources() const {
  std::vector<const Value*> sources = model_.Constants();
  absl::c_copy(model_.graph().inputs(), std::back_inserter(sources));
  std::erase_if(sources, [&](const Value* source) {
    return !source->is_used() || TypeOf(source).kind != Kind::kTensor || !TypeOf(source).shape;
  });
  return sources;
}

const Node* Variation::ChooseNode() {
  if (focus_ && !focus_->is_removed() && !chooser_.OneIn(3)) return focus_;
  const std::vector<const Node*> nodes = Nodes();
  return nodes.empty() ? nullptr : chooser_.Among(nodes);
}

const Value* Variation::ChooseInput(const Node* node) {
  return node && node->num_inputs() > 0 ? node->input(chooser_.Below(node->num_inputs())) : nullptr;
}

Type Variation::TypeOf(const Value* value) const {
  if (!value) return {};
  if (value->is_constant()) return ToType(Fact::OfConstant(value->tensor()));
  if (!value->producer() && !value->graph().owner()) return value->declaration()->type;
  return value->origin() < num_inferred_ ? ToType(inference_.fact(&model_.value(value->origin())))
                                         : Type();
}

const Value* Variation::AddInput(Type type) {
  const Graph& main = model_.graph();
  std::string name;
  for (int n = 1; name.empty() || std::ranges::count(main.inputs(), name, &Value::name) > 0; ++n)
    name = absl::StrCat("input_", n);
  const Value* input = editor_.AddInput(main, name);
  editor_.Declare(*input, {name, std::move(type)});
  return input;
}

void Variation::Replace(const Value& constant, Tensor tensor) {
  if (tensor)
    editor_.Redirect(constant,
                     editor_.AddConstant(model_.graph(), constant.name(), std::move(tensor)));
}

void Variation::Remake(const Node& node, std::string_view op_name, Attributes attributes,
                       const std::vector<const Value*>& inputs, int num_outputs) {
  if (!node.subgraphs().empty() || num_outputs < node.num_outputs()) return;
  const Op& old = node.op();
  Op op(old.domain(), op_name.substr(old.name().size() - old.type().size()), old.opset(),
        std::move(attributes));
  const Node& heir = editor_.AddNode(std::move(op), inputs, num_outputs, node);
  for (const Value* output : node.outputs()) {
    const Value* value = heir.output(output->index());
    editor_.SetName(*value, output->name());
    editor_.SetOrigin(*value, output->origin());
    if (output->is_omitted()) editor_.Omit(*value);
    editor_.Redirect(*output, value);
  }
  editor_.Remove(node);
  if (focus_ == &node) focus_ = &heir;
}

void Variation::SetResults(const Graph& graph, const std::vector<const Value*>& results) {
  for (int i = 0; i < graph.num_results(); ++i) editor_.SetInput(graph.return_node(), i, nullptr);
  std::vector<Declaration> declarations;
  for (const Value* result : results)
    declarations.push_back({result->producer() && !result->name().empty() ? result->name() : "y"});
  editor_.DeclareResults(graph, std::move(declarations));
  for (int i = 0; i < results.size(); ++i) editor_.SetInput(graph.return_node(), i, results[i]);
}

}  // namespace tenon::core
