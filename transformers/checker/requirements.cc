#include "transformers/checker/requirements.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"

namespace tenon::core {
namespace {

Symbols SymbolsOf(const Condition& condition) {
  Symbols symbols;
  AddSymbols(condition.a, symbols);
  AddSymbols(condition.b, symbols);
  return symbols;
}

bool IsWithin(const Graph& graph, const Graph& outer) {
  return &graph == &outer || (graph.owner() && graph.owner()->AncestorIn(outer));
}

}  // namespace

Requirements::Requirements(const Inference& inference) {
  absl::flat_hash_set<std::pair<const Graph*, Condition>> seen;
  const auto add = [&](const Graph* graph, const Condition& condition) {
    if (seen.emplace(graph, condition).second) entries_.push_back({graph, condition});
  };
  const Graph& main = inference.model().graph();
  for (const Constraint& constraint : inference.constraints().list())
    add(&main, inference.constraints().Simplified(constraint.condition));
  ForEachNode(main, [&](const Node& node) {
    for (const Condition& condition : inference.report(node).requirements) {
      const Graph* graph = &node.graph();
      while (graph->owner() && inference.report(*graph->owner()).certain_subgraph == graph)
        graph = &graph->owner()->graph();
      add(graph, condition);
    }
  });
}

std::vector<Condition> Requirements::About(absl::Span<const Dim> dims, const Graph& scope) const {
  if (by_symbol_.empty()) {
    for (size_t i = 0; i < entries_.size(); ++i) {
      for (const Symbol* symbol : SymbolsOf(entries_[i].condition)) by_symbol_[symbol].push_back(i);
    }
  }
  Symbols symbols;
  for (const Dim& dim : dims) AddSymbols(dim, symbols);
  std::vector<Condition> conditions;
  absl::flat_hash_set<size_t> taken;
  for (size_t next = 0; next < symbols.size(); ++next) {
    const auto found = by_symbol_.find(symbols[next]);
    if (found == by_symbol_.end()) continue;
    for (const size_t i : found->second) {
      if (!IsWithin(scope, *entries_[i].graph) || !taken.insert(i).second) continue;
      conditions.push_back(entries_[i].condition);
      for (const Symbol* symbol : SymbolsOf(conditions.back())) {
        if (!symbol->is_opaque() && !absl::c_linear_search(symbols, symbol))
          symbols.push_back(symbol);
      }
    }
  }
  return conditions;
}

}  // namespace tenon::core
