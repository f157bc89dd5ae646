#include "graph/ir/graph.h"

#include "absl/algorithm/container.h"

namespace tenon::core {

const Graph& Value::graph() const { return producer_ ? producer_->graph() : *graph_; }

std::vector<const Value*> Node::inputs() const {
  std::vector<const Value*> values;
  values.reserve(inputs_.size());
  for (const Use& use : inputs_) values.push_back(use.value());
  return values;
}

bool Node::is_used() const {
  return absl::c_any_of(outputs_, [](const Value* output) { return output->is_used(); });
}

const Graph* Node::subgraph(std::string_view attribute) const {
  for (const Graph* graph : subgraphs_) {
    if (graph->notes().attribute == attribute) return graph;
  }
  return nullptr;
}

const Node* Node::AncestorIn(const Graph& graph) const {
  const Node* node = this;
  while (node && node->graph_ != &graph) node = node->graph_->owner();
  return node;
}

int Model::opset(std::string_view domain) const {
  for (const auto& [name, version] : notes_.opsets) {
    if (name == domain) return version;
  }
  return 0;
}

std::vector<const Value*> Model::Constants() const {
  std::vector<const Value*> constants;
  for (int id = 0; id < num_values(); ++id) {
    const Value& value = values_[id];
    if (value.is_constant() && value.tensor()) constants.push_back(&value);
  }
  return constants;
}

std::vector<const Node*> NodesOf(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) nodes.push_back(&node);
  return nodes;
}

void ForEachNode(const Graph& graph, absl::FunctionRef<void(const Node&)> visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Graph* subgraph : node.subgraphs()) ForEachNode(*subgraph, visit);
  }
}

void ForEachRead(const Node& node, absl::FunctionRef<void(const Value&)> visit) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i)) visit(*node.input(i));
  }
  for (const Graph* subgraph : node.subgraphs()) {
    for (const Node& inner : subgraph->nodes()) ForEachRead(inner, visit);
    ForEachRead(subgraph->return_node(), visit);
  }
}

bool IsVisible(const Value& value, const Node& user) {
  if (value.is_constant()) return value.tensor() != nullptr;
  const Node* reader = user.AncestorIn(value.graph());
  const Node* producer = value.producer();
  return reader && (!producer || (!producer->is_removed() && producer->IsBefore(*reader)));
}

std::string Path(const Graph& graph) {
  if (!graph.owner()) return "main";
  return absl::StrCat(Path(*graph.owner()), "/",
                      graph.is_callee() ? "function" : graph.notes().attribute);
}

std::string Path(const Node& node) {
  if (node.is_return()) return absl::StrCat("the results of ", Path(node.graph()));
  std::string_view name = node.name();
  for (const Value* output : node.outputs()) {
    if (name.empty()) name = output->name();
  }
  const std::string path = absl::StrCat(Path(node.graph()), "/", node.op().type());
  return name.empty() ? path : absl::StrCat(path, " '", name, "'");
}

}  // namespace tenon::core
