// Holds the weights that are not packed once among sessions.
#pragma once

#include <vector>

#include "graph/ir/graph.h"
#include "kernels/base/weight_index.h"

namespace tenon::core {

// Has each large constant refer to the copy of its elements in `index`, which may be its own. Gives
// those constants, whose facts still refer to the old tensors.
std::vector<const Value*> ShareConstants(Model& model, WeightIndex& index);

}  // namespace tenon::core
