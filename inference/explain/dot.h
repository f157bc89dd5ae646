// Draws a model for Graphviz.
#pragma once

#include <string>

#include "inference/explain/root_causes.h"

namespace tenon::core {

// Shapes are on the edges, subgraphs are clusters, and root causes are marked. Constants are left
// out. With a `focus`, draws only the nodes within a few steps of it.
std::string ToDot(const Inference& inference, const RootCauses& causes, const Value* focus);

}  // namespace tenon::core
