#include "graph/onnx/naming.h"

#include <algorithm>

namespace tenon::core {

Naming::Naming(const Model& model)
    : placement_(model), names_(model.num_values(), &made_up_[0]), results_(model.num_graphs()) {
  NameGraph(model.graph());
}

std::string Naming::Unused(std::string name) const {
  absl::flat_hash_set<std::string_view> taken;
  for (const std::string* of_value : names_) taken.insert(*of_value);
  for (const std::vector<Result>& results : results_) {
    for (const Result& result : results) taken.insert(result.name);
  }
  while (taken.contains(name)) name += '_';
  return name;
}

void Naming::NameGraph(const Graph& graph) {
  std::vector<const Value*> values = constants(graph);
  std::vector<const Graph*> subgraphs;
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (!output->is_omitted() || output->is_used()) values.push_back(output);
    }
    subgraphs.insert(subgraphs.end(), node.subgraphs().begin(), node.subgraphs().end());
  }
  scopes_.emplace_back().reserve(graph.inputs().size() + values.size());
  for (const Value* input : graph.inputs()) NameValue(*input, input->name());
  NameResults(graph);

  // Values that have a name of their own go first, so that no made-up name displaces one.
  std::erase_if(values, [&](const Value* value) {
    if (!value->name().empty()) NameValue(*value, value->name());
    return !name(*value).empty();
  });
  for (const Value* value : values) {
    const Node* producer = value->producer();
    NameValue(*value, made_up_.emplace_back(producer ? producer->op().type() : "const"));
  }
  for (const Graph* subgraph : subgraphs) {
    if (!subgraph->is_callee()) NameGraph(*subgraph);
  }
  // Sibling graphs may use the same names.
  scopes_.pop_back();
}

void Naming::NameResults(const Graph& graph) {
  const std::vector<bool> need_identity = placement_.NeedIdentity(graph);
  absl::flat_hash_map<std::pair<const Value*, std::string_view>, int> firsts;
  for (int i = 0; i < graph.num_results(); ++i) {
    const Value& value = *graph.result(i);
    const std::string& wanted = graph.notes().outputs[i].name;
    // A file may list an output twice.
    const auto [first, is_first] = firsts.try_emplace({&value, wanted}, i);
    if (!is_first && !graph.owner()) {
      results_[graph.id()].push_back({results_[graph.id()][first->second].name, false});
      continue;
    }
    if (!need_identity[i]) NameValue(value, wanted);
    results_[graph.id()].push_back(
        {need_identity[i] ? *Claim(wanted) : name(value), need_identity[i]});
  }
}

void Naming::NameValue(const Value& value, const std::string& wanted) {
  if (name(value).empty()) names_[value.id()] = Claim(wanted);
}

const std::string* Naming::Claim(const std::string& wanted) {
  if (TryClaim(wanted)) return &wanted;
  std::string& name = made_up_.emplace_back();
  while (!TryClaim(name)) name = absl::StrCat(wanted, "_", ++last_suffix_[wanted]);
  return &name;
}

bool Naming::TryClaim(std::string_view name) {
  const auto has_it = [&](const Scope& outer) { return outer.contains(name); };
  return !name.empty() && std::none_of(scopes_.begin(), scopes_.end() - 1, has_it) &&
         scopes_.back().insert(name).second;
}

}  // namespace tenon::core
