#include "graph/model_io.h"
#include "graph/placement.h"

namespace tenon::core {
namespace {

void Count(const Graph& graph, const Placement& placement, Census& census) {
  for (const Value* constant : placement.constants(graph)) {
    census.weight_bytes += constant->tensor()->byte_size();
  }
  for (const Value* input : graph.inputs()) {
    if (input->tensor()) census.weight_bytes += input->tensor()->byte_size();
  }
  for (const bool needed : placement.NeedIdentity(graph)) {
    if (needed) ++census.ops["Identity"];
  }
  for (const Node& node : graph.nodes()) {
    ++census.ops[node.op().name()];
    for (const Graph* subgraph : node.subgraphs()) {
      if (!subgraph->is_callee()) Count(*subgraph, placement, census);
    }
  }
}

}  // namespace

Census TakeCensus(const Model& model) {
  Census census;
  Count(model.graph(), Placement(model), census);
  for (const auto& [op, count] : census.ops) census.nodes += count;
  return census;
}

}  // namespace tenon::core
