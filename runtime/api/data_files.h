// Inputs, from the application's memory or from files, as the core takes them.
#pragma once

#include <vector>

#include "graph/ir/graph.h"
#include "runtime/api/conversions.h"

namespace tenon {

// Those of the main graph, as they are declared.
std::vector<Port> InputPortsOf(const core::Graph& graph);

// The result refers to the inputs' elements. `ports` give an empty sequence its type.
core::StatusOr<std::vector<core::NamedDatum>> ToCore(const std::vector<Input>& inputs,
                                                     const std::vector<Port>& ports);

}  // namespace tenon
