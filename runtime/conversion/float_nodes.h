// The nodes that must stay float when the rest of a model becomes float16.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "inference/engine/inference.h"

namespace tenon::core {

inline constexpr double kLargestHalf = 65504;
// Below this, float16 has fewer than 8 bits of precision.
inline constexpr double kLeastUsefulHalf = 7.6e-6;

// Each with the reason.
using FloatNodes = absl::flat_hash_map<const Node*, std::string>;

// Those that are known for it without a run, since few inputs may show it: they handle masks of
// huge numbers, tiny epsilons, sums of squares, positions or quantized activations.
FloatNodes FindFloatNodes(const Inference& inference);

// Whether its outputs hold only elements of its inputs.
bool OnlyMoves(const Node& node);

}  // namespace tenon::core
