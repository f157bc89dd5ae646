// Changes of operands, operators, inputs, outputs and scopes.
#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "graph/onnx/metadata.h"
#include "runtime/testing/variation.h"

namespace tenon::core {
namespace {

Type ScalarOf(DType dtype) { return {Kind::kTensor, false, dtype, std::vector<TypeDim>()}; }

bool CanBeInput(const Type& type) { return type.dtype != DType::kUnknown && type.shape; }

}  // namespace

void Variation::VaryOperands() {
  const Node* node = ChooseNode();
  if (!node || node->num_inputs() == 0) return;
  const Schema* schema = node->op().schema();
  std::vector<const Value*> inputs = node->inputs();
  const int at = chooser_.Below(inputs.size());
  int num_outputs = node->num_outputs();
  switch (chooser_.Below(7)) {
    case 0:
      std::swap(inputs[at], inputs[chooser_.Below(inputs.size())]);
      break;
    case 1:
      inputs[at] = ChooseInput(chooser_.OneIn(2) ? node : chooser_.Among(Nodes()));
      break;
    case 2:
      inputs[at] = CanBeInput(TypeOf(inputs[at])) ? AddInput(TypeOf(inputs[at])) : nullptr;
      break;
    case 3:
      inputs[at] = nullptr;
      break;
    case 4:
      ++num_outputs;
      break;
    default: {
      // An optional input, shaped like another operand, or like one axis of one, or a scalar.
      inputs.resize(inputs.size() + chooser_.Among({0, 1, 1, 2}));
      const auto gap = std::find(inputs.rbegin(), inputs.rend(), nullptr);
      Type type = TypeOf(ChooseInput(node));
      if (gap == inputs.rend() || !CanBeInput(type)) return;
      if (!type.shape->empty() && chooser_.OneIn(2)) type.shape = {chooser_.Among(*type.shape)};
      if (chooser_.OneIn(3)) type.shape->clear();
      const size_t index = inputs.rend() - gap - 1;
      if (schema && schema->input(index).only.dtype != DType::kUnknown)
        type.dtype = schema->input(index).only.dtype;
      *gap = chooser_.OneIn(4) ? AddInput(type) : AddConstant(type);
    }
  }
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  Remake(*node, node->op().name(), node->op().attributes(), inputs, num_outputs);
}

void Variation::VaryOperator(const std::vector<std::string>& op_names) {
  const Node* node = ChooseNode();
  if (!node || !node->op().domain().empty() || !absl::c_linear_search(op_names, node->op().name()))
    return;
  const std::string other = chooser_.Among(op_names);
  if (absl::StrContains(other, '.')) return;
  Remake(*node, other, chooser_.OneIn(2) ? node->op().attributes() : Attributes(), node->inputs(),
         node->num_outputs());
}

void Variation::VarySource() {
  const Value* value = ChooseInput(ChooseNode());
  const Type type = TypeOf(value);
  if (!CanBeInput(type)) return;
  if (!value->is_constant() && (!value->producer() || chooser_.OneIn(4))) {
    if (const Value* constant = AddConstant(type)) editor_.Redirect(*value, constant);
    return;
  }
  const Value* input = AddInput(type);
  if (value->is_constant() && chooser_.OneIn(3)) editor_.SetDefault(*input, *value->tensor());
  editor_.Redirect(*value, input);
}

void Variation::Bypass() {
  const Node* node = ChooseNode();
  if (const Value* input = ChooseInput(node)) editor_.Redirect(*node->output(0), input);
}

void Variation::VaryOutputs() {
  const Graph& main = model_.graph();
  const std::vector<const Node*> nodes = NodesOf(main);
  if (nodes.empty() || main.num_results() == 0) return;
  std::vector<const Value*> results = main.return_node().inputs();
  const Value* value = chooser_.Among(chooser_.Among(nodes)->outputs());
  if (chooser_.OneIn(2)) results.erase(results.begin() + chooser_.Below(results.size()));
  if (!absl::c_linear_search(results, value) && !value->is_omitted()) results.push_back(value);
  if (!results.empty()) SetResults(main, results);
}

void Variation::Nest() {
  const Graph& main = model_.graph();
  const std::vector<const Node*> nodes = NodesOf(main);
  std::vector<const Value*> results = main.return_node().inputs();
  const auto is_tensor = [&](const Value* result) {
    return TypeOf(result).kind == Kind::kTensor && TypeOf(result).shape;
  };
  if (nodes.empty() || results.empty() || !absl::c_all_of(results, is_tensor)) return;
  const bool is_loop = chooser_.OneIn(2);
  std::vector<const Value*> inputs = {AddInput(ScalarOf(is_loop ? DType::kInt64 : DType::kBool))};
  const Value* carried = ChooseInput(nodes[0]);
  if (!is_loop || !carried || TypeOf(carried) != TypeOf(results[0])) carried = nullptr;
  if (is_loop) inputs.resize(carried ? 3 : 2);
  const Node& owner = editor_.AddNode(Op("", is_loop ? "Loop" : "If", model_.opset()), inputs,
                                      static_cast<int>(results.size()), main.return_node());
  const auto add_graph = [&](const char* name) -> const Graph& {
    return editor_.AddGraph(&owner, {.attribute = name, .extras = GraphNamed(name)});
  };
  SetResults(main, {owner.outputs().begin(), owner.outputs().end()});
  const Graph& body = add_graph(is_loop ? "body" : "then_branch");
  const size_t first = carried || chooser_.OneIn(2) ? 0 : chooser_.Below(nodes.size());
  for (size_t i = first; i < nodes.size(); ++i) editor_.Move(*nodes[i], body.return_node());
  if (is_loop) {
    editor_.AddInput(body, "trip");
    results.insert(results.begin(), editor_.AddInput(body, "go"));
  }
  SetResults(body, results);
  if (carried) {
    editor_.Redirect(*carried, editor_.AddInput(body, "state"));
    editor_.SetInput(owner, 2, carried);
  }
  if (is_loop) return;
  for (const Value*& result : results) {
    Type type = TypeOf(result);
    absl::c_fill(*type.shape, TypeDim{1});
    if (const Value* constant = AddConstant(type)) result = constant;
  }
  SetResults(add_graph("else_branch"), results);
}

void Variation::Unnest() {
  const Graph& main = model_.graph();
  std::vector<const Node*> owners = NodesOf(main);
  std::erase_if(owners, [](const Node* node) { return node->subgraphs().empty(); });
  if (owners.empty()) return;
  const Node& owner = *chooser_.Among(owners);
  const Graph& body = *chooser_.Among(owner.subgraphs());
  if (!absl::c_all_of(body.inputs(), [&](const Value* v) { return CanBeInput(TypeOf(v)); })) return;
  for (const Value* input : body.inputs()) editor_.Redirect(*input, AddInput(TypeOf(input)));
  for (const Node* node : NodesOf(body)) editor_.Move(*node, owner);
  std::vector<const Value*> results = body.return_node().inputs();
  if (owner.Is("Loop")) results.erase(results.begin());
  SetResults(main, results);
}

}  // namespace tenon::core
