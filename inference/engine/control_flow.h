// Inference through If, Loop, Scan, SequenceMap and function calls.
#pragma once

#include <vector>

#include "graph/ir/graph.h"
#include "inference/facts/rule.h"

namespace tenon::core {

// Infers a subgraph from the facts of its inputs, and gives those of its results. What stands is
// what the last call for each subgraph found.
using InferBody = absl::FunctionRef<std::vector<Fact>(const Graph&, std::vector<Fact>)>;

// How many loops are around a graph. Any subgraph but a branch or a callee may run repeatedly.
int LoopDepth(const Graph& graph);

// Calls `infer_body` at least once for each subgraph of `node`. Returns the one that runs whenever
// the node does, or null.
const Graph* InferControlFlow(const Node& node, RuleContext& c, InferBody infer_body);

// That of the scan output which is result `index` of a Loop's body, if its rank is known.
std::optional<Dims> ShapeWithNoTrip(const Graph& body, int index, const Fact& result);

// What holds of the inputs of a node's subgraphs, whatever nodes those have.
std::vector<Fact> BodyInputFacts(const Operands& operands);

}  // namespace tenon::core
