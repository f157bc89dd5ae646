#include "transformers/checker/values/model_slice.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"

namespace tenon::core {
namespace {

Type ElementTypeOf(const Fact& fact) {
  if (fact.dtype == DType::kUnknown) return {};
  return {fact.kind, fact.presence != Presence::kNotOptional, fact.dtype};
}

Type TypeOf(const Datum& datum, const Fact& fact) {
  Type type = ElementTypeOf(fact);
  if (const auto* sequence = std::get_if<Sequence>(&datum))
    return {Kind::kSequence, type.optional, sequence->dtype};
  if (const auto* tensor = std::get_if<Tensor>(&datum)) {
    type = {Kind::kTensor, type.optional, tensor->dtype(), std::vector<TypeDim>()};
    for (const int64_t size : tensor->shape()) type.shape->push_back({size});
  }
  return type;
}

std::string Unused(std::string name, absl::Span<const NamedDatum> data) {
  while (std::ranges::count(data, name, &NamedDatum::name) > 0) name += '_';
  return name;
}

GraphNotes NotesFor(const ModelSlice& slice, absl::Span<const NamedDatum> inputs) {
  const Graph& main = slice.view().inference().model().graph();
  GraphNotes notes{.extras = main.notes().extras};
  const ModelView::Inputs outputs = slice.view().inputs(main.return_node());
  const bool is_whole = inputs.empty() && absl::c_equal(outputs, slice.results());
  for (const Value* result : slice.results()) {
    const size_t i = notes.outputs.size();
    notes.outputs.push_back(
        {is_whole ? main.notes().outputs[i].name : Unused(absl::StrCat("result_", i), inputs),
         ElementTypeOf(slice.view().fact(result))});
  }
  return notes;
}

class Copier {
 public:
  // No output will have the name of one of `inputs`.
  Copier(const ModelSlice& slice, absl::Span<const NamedDatum> inputs)
      : slice_(slice),
        view_(slice.view()),
        editor_(*model_, Editor::Journal::kOff),
        main_(editor_.AddGraph(nullptr, NotesFor(slice, inputs))) {
    const ModelNotes& source = view_.inference().model().notes();
    model_->notes() = {source.ir_version, source.opsets, {}, source.extras};
  }

  void AddInput(const Value* value, Declaration declaration, const Tensor* by_default = nullptr) {
    const Value* input = values_[value] = editor_.AddInput(main_, declaration.name);
    editor_.Declare(*input, std::move(declaration));
    if (by_default) editor_.SetDefault(*input, *by_default);
  }

  std::unique_ptr<Model> Finish(const Probe& probe, ModelSlice::Nodes* probes) {
    for (auto node = slice_.nodes().rbegin(); node != slice_.nodes().rend(); ++node)
      Prepend(**node);
    for (const auto& [node, copy] : nodes_) Connect(*copy, view_.inputs(*node));
    Connect(main_.return_node(), slice_.results());
    const Graph* graph = probe.graph && probe.graph->owner() ? graphs_[probe.graph] : &main_;
    for (size_t i = 0; graph && i < probe.values.size(); ++i) {
      probes->push_back(
          &editor_.AddNode(Op("", "Identity", kLastOpset), {nullptr}, 1, graph->return_node()));
      Connect(*probes->back(), {probe.values[i]});
    }
    return std::move(model_);
  }

  const ModelSlice::NodePairs& nodes() const { return nodes_; }

 private:
  // Before the nodes that its graph has so far. Its inputs are set by Finish.
  void Prepend(const Node& node) {
    const auto home = graphs_.find(&view_.graph(node));
    const Graph& graph = home == graphs_.end() ? main_ : *home->second;
    const Node& copy = editor_.AddNode(node.op(), std::vector<const Value*>(node.num_inputs()),
                                       node.num_outputs(), *graph.nodes().begin());
    nodes_.emplace_back(&node, &copy);
    for (const Value* output : node.outputs()) {
      const Value* heir = values_[output] = copy.output(output->index());
      editor_.SetName(*heir, output->name());
      if (output->is_omitted()) editor_.Omit(*heir);
    }
    for (const Graph* subgraph : node.subgraphs()) {
      const Graph& body = editor_.AddGraph(&copy, subgraph->notes());
      graphs_[subgraph] = &body;
      nodes_.emplace_back(&subgraph->return_node(), &body.return_node());
      for (const Value* input : subgraph->inputs()) {
        values_[input] = editor_.AddInput(body, input->name());
        if (input->declaration()) editor_.Declare(*values_[input], *input->declaration());
      }
    }
  }

  void Connect(const Node& copy, absl::Span<const Value* const> inputs) {
    for (int i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) continue;
      const Value*& value = values_[inputs[i]];
      if (!value) value = editor_.AddConstant(main_, inputs[i]->name(), *inputs[i]->tensor());
      editor_.SetInput(copy, i, value);
    }
  }

  const ModelSlice& slice_;
  const ModelView& view_;
  std::unique_ptr<Model> model_ = std::make_unique<Model>();
  Editor editor_;
  const Graph& main_;
  absl::flat_hash_map<const Value*, const Value*> values_;
  absl::flat_hash_map<const Graph*, const Graph*> graphs_;
  ModelSlice::NodePairs nodes_;
};

}  // namespace

ModelSlice::ModelSlice(const ModelView& view, Values results,
                       absl::FunctionRef<bool(const Value&)> takes, Probe probe)
    : view_(&view), results_(std::move(results)), probe_(std::move(probe)) {
  absl::flat_hash_set<const Graph*> inner;
  absl::flat_hash_set<const Value*> seen(15);
  // A value to visit, or else a node whose inputs have all been visited.
  absl::InlinedVector<std::pair<const Value*, const Node*>, 32> stack;
  const auto push = [&](absl::Span<const Value* const> values) {
    for (auto value = values.rbegin(); value != values.rend(); ++value)
      stack.emplace_back(*value, nullptr);
  };
  if (probe_.graph && !probe_.graph->owner()) push(probe_.values);
  for (push(results_); !stack.empty();) {
    const auto [value, finished] = stack.back();
    stack.pop_back();
    if (finished) nodes_.push_back(finished);
    if (!value || !seen.insert(value).second) continue;
    const Node* node = value->producer();
    if (value->is_constant()) {
      constants_.push_back(value);
    } else if ((inner.empty() || !inner.contains(&view.graph(*value))) &&
               !(node && takes(*value))) {
      cut_.push_back(value);
    } else if (node) {
      seen.insert(node->outputs().begin(), node->outputs().end());
      stack.emplace_back(nullptr, node);
      for (const Graph* subgraph : node->subgraphs()) {
        inner.insert(subgraph);
        push(view.inputs(subgraph->return_node()));
        if (subgraph == probe_.graph) push(probe_.values);
      }
      push(view.inputs(*node));
    }
  }
}

ModelSlice ModelSlice::Whole(const ModelView& view, Probe probe) {
  const ModelView::Inputs results = view.inputs(view.inference().model().graph().return_node());
  return {view, Values(results.begin(), results.end()), [](const Value&) { return true; },
          std::move(probe)};
}

std::unique_ptr<Model> ModelSlice::ToModel(absl::Span<const Value* const> values,
                                           absl::Span<const NamedDatum> data) const {
  Copier copier(*this, data);
  for (size_t i = 0; i < values.size(); ++i)
    copier.AddInput(values[i], {data[i].name, TypeOf(data[i].datum, view_->fact(values[i]))});
  return copier.Finish({}, nullptr);
}

std::unique_ptr<Model> ModelSlice::ToModel(Nodes* probes, NodePairs* copies) const {
  Copier copier(*this, {});
  for (const Value* input : view_->inference().model().graph().inputs())
    copier.AddInput(input, *input->declaration(), input->tensor().get());
  std::unique_ptr<Model> model = copier.Finish(probe_, probes);
  if (copies) *copies = copier.nodes();
  return model;
}

void AddNamed(const Value& value, Datum datum, std::vector<NamedDatum>& data) {
  data.push_back({Unused(value.name().empty() ? "input" : value.name(), data), std::move(datum)});
}

}  // namespace tenon::core
