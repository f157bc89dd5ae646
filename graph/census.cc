#include "graph/model_io.h"
#include "graph/naming.h"

namespace tenon::core {
namespace {

void Count(const Graph& graph, const Naming& naming, Census& census) {
  for (const Value* constant : naming.constants(graph)) {
    census.weight_bytes += constant->tensor()->byte_size();
  }
  for (const Value* input : graph.inputs()) {
    if (input->tensor()) census.weight_bytes += input->tensor()->byte_size();
  }
  for (const Naming::Result& result : naming.results(graph)) {
    if (result.needs_identity) ++census.ops["Identity"];
  }
  for (const Node& node : graph.nodes()) {
    ++census.ops[node.op().name()];
    for (const Graph* subgraph : node.subgraphs()) {
      if (!subgraph->is_callee()) Count(*subgraph, naming, census);
    }
  }
}

}  // namespace

Census TakeCensus(const Model& model) {
  Census census;
  Count(model.graph(), Naming(model), census);
  for (const auto& [op, count] : census.ops) census.nodes += count;
  return census;
}

}  // namespace tenon::core
