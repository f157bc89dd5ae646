#include "graph/sort.h"

#include "absl/container/flat_hash_map.h"

namespace tenon::core {
namespace {

// Calls `visit(producer, reader)` for each edge; a read inside a subgraph counts for its owner.
void ForEachEdge(const Graph& graph, absl::FunctionRef<void(const Node&, const Node&)> visit) {
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      for (const Use& use : output->uses()) visit(node, *use.user().AncestorIn(graph));
    }
  }
}

}  // namespace

Status SortNodes(const Graph& graph, Editor& editor) {
  bool sorted = true;
  ForEachEdge(graph, [&](const Node& from, const Node& to) { sorted &= from.IsBefore(to); });
  if (sorted) return OkStatus();

  enum class Mark : uint8_t { kNew, kOpen, kPlaced };
  struct State {
    Mark mark = Mark::kNew;
    std::vector<const Node*> producers;
  };
  absl::flat_hash_map<const Node*, State> states;
  std::vector<const Node*> roots;
  for (const Node& node : graph.nodes()) {
    roots.push_back(&node);
    states[&node];
  }
  ForEachEdge(graph,
              [&](const Node& from, const Node& to) { states[&to].producers.push_back(&from); });

  for (const Node* root : roots) {
    if (states[root].mark == Mark::kPlaced) continue;
    for (std::vector<const Node*> stack = {root}; !stack.empty();) {
      State& state = states[stack.back()];
      state.mark = Mark::kOpen;
      if (state.producers.empty()) {
        state.mark = Mark::kPlaced;
        editor.Move(*stack.back(), graph.return_node());
        stack.pop_back();
        continue;
      }
      const Node* producer = state.producers.back();
      state.producers.pop_back();
      const Mark mark = states[producer].mark;
      if (mark == Mark::kOpen) {
        return Invalid(Path(*producer), ": it depends on its own output, so the graph has a cycle");
      }
      if (mark == Mark::kNew) stack.push_back(producer);
    }
  }
  return OkStatus();
}

}  // namespace tenon::core
