// Chooses the nodes that should work on transposed data, so that the fewest Transposes are left.
//
// Each node around a value runs in one of two layouts: as it is, or transposed by `perm`. A value
// costs a Transpose if it is made or read in both. A Transpose by `perm` reads its input in the
// second layout for free, one by the inverse gives its output so, and an operator that depends on
// the order of axes is tied to the first. The cheapest choice is a minimum cut between the two.
// Beyond a view or a reduction, the second layout goes on under another permutation.
#pragma once

#include <vector>

#include "transformers/matching/permutation.h"

namespace tenon::core {

// In graph order. Empty if nothing can be saved. `value` is the input or the output of `root`, a
// Transpose. Also empty if an earlier Transpose borders on the same nodes, so that a region is
// searched once. A search is bounded, and a larger region takes several.
std::vector<PermutedNode> ChooseLayout(const Node& root, const Value* value, const Ints& perm,
                                       const Rewriter& rewriter);

}  // namespace tenon::core
