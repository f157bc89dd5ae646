// Carries a permutation of axes through a Reshape or another view.
//
//   [N, H, 2, W, C] -> [N, 2 * H, W, C]   with the channels first is   [N, C, H, 2, W] -> [N, C, 2
//   * H, W]
#pragma once

#include "transformers/matching/permutation.h"

namespace tenon::core {

// As Permute, for a view whose ranks are known. Nothing if `perm` separates axes that it joins.
std::optional<PermutedNode> PermuteView(const Node& view, const Value* value, const Ints& perm,
                                        const Rewriter& rewriter);

}  // namespace tenon::core
