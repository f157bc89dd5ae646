#include "graph/naming.h"

namespace tenon::core {
namespace {

bool IsSaved(const Graph& graph) {
  const Node* owner = graph.owner();
  return !owner || (!owner->is_removed() && !graph.is_callee() && IsSaved(owner->graph()));
}

// The innermost graph around both.
const Graph& CommonScope(const Graph& graph, const Node& node) {
  const Graph* scope = &graph;
  while (!node.AncestorIn(*scope)) scope = &scope->owner()->graph();
  return *scope;
}

}  // namespace

Naming::Naming(const Model& model)
    : names_(model.num_values()),
      homes_(model.num_values()),
      results_(model.num_graphs()),
      constants_(model.num_graphs()) {
  PlaceConstants(model);
  NameGraph(model.graph());
}

void Naming::PlaceConstants(const Model& model) {
  for (const Value* constant : model.Constants()) {
    const Graph* home = IsSaved(constant->graph()) ? &constant->graph() : nullptr;
    for (const Use& use : constant->uses()) {
      const Node& user = use.user();
      if (IsSaved(user.graph())) home = home ? &CommonScope(*home, user) : &user.graph();
    }
    homes_[constant->id()] = home;
    if (home) constants_[home->id()].push_back(constant);
  }
}

void Naming::NameGraph(const Graph& graph) {
  const size_t outer_claims = claimed_in_subgraphs_.size();
  for (const Value* input : graph.inputs()) NameValue(*input, input->name());
  for (int i = 0; i < graph.num_results(); ++i)
    results_[graph.id()].push_back(NameResult(graph, i));

  // Values that have a name of their own go first, so that no made-up name displaces one.
  for (const bool named : {true, false}) {
    for (const Value* constant : constants(graph)) {
      if (constant->name().empty() != named)
        NameValue(*constant, named ? constant->name() : "const");
    }
    for (const Node& node : graph.nodes()) {
      for (const Value* output : node.outputs()) {
        if (output->name().empty() == named || (output->is_omitted() && !output->is_used()))
          continue;
        NameValue(*output, named ? output->name() : std::string(node.op().type()));
      }
    }
  }
  ++depth_;
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : node.subgraphs()) {
      if (!subgraph->is_callee()) NameGraph(*subgraph);
    }
  }
  --depth_;
  // Sibling graphs may use the same names.
  for (; claimed_in_subgraphs_.size() > outer_claims; claimed_in_subgraphs_.pop_back()) {
    taken_.erase(claimed_in_subgraphs_.back());
  }
}

Naming::Result Naming::NameResult(const Graph& graph, int index) {
  const Value& value = *graph.result(index);
  const std::string& wanted = graph.notes().outputs[index].name;
  const bool local = (value.is_constant() ? homes_[value.id()] : &value.graph()) == &graph;
  if (local && name(value).empty()) {
    NameValue(value, wanted);
    return {name(value)};
  }
  if (local && name(value) == wanted) return {wanted};
  return {Claim(wanted), true};
}

void Naming::NameValue(const Value& value, const std::string& wanted) {
  if (name(value).empty()) names_[value.id()] = Claim(wanted);
}

std::string Naming::Claim(const std::string& wanted) {
  std::string name = wanted;
  while (name.empty() || !taken_.insert(name).second) {
    name = absl::StrCat(wanted, "_", ++last_suffix_[wanted]);
  }
  if (depth_ > 0) claimed_in_subgraphs_.push_back(name);
  return name;
}

}  // namespace tenon::core
