// Permutations of axes, and the operators that commute with them.
//
//   Transpose<[0, 3, 1, 2]>(Concat<axis = 3>(a, b))  ==  Concat<axis = 1>(Transpose(a),
//   Transpose(b))
#pragma once

#include <optional>
#include <vector>

#include "transformers/matching/views.h"

namespace tenon::core {

Ints Inverse(const Ints& perm);
// The permutation of one Transpose that does the work of these two.
Ints Composed(const Ints& first, const Ints& second);
// Nothing unless the node is a Transpose of a known rank.
std::optional<Ints> PermutationOf(const Node* node, const Rewriter& rewriter);

// Whether `value` serves as it is where it is wanted transposed.
bool IsIndifferent(const Value* value, const Ints& perm, const Rewriter& rewriter);

// How a node gives its outputs transposed, from data that is transposed too.
struct PermutedNode {
  // An input that names axes or has an entry for each.
  struct List {
    int input;
    Tensor replacement;  // or else
    Ints order;          // of its elements
  };

  // Its outputs, given its transposed data.
  std::vector<const Value*> Make(absl::Span<const Value* const> data, Rewriter& rewriter) const;

  const Node* original;
  Ints input_perm;
  Ints output_perm;  // another one if the node drops or reshapes axes
  int num_data = 1;  // its first inputs, which may need broadcasting to the permutation's rank
  Attributes attributes;
  std::vector<List> lists;
  std::optional<View> view;  // that takes the operator's place
};

// For `value`, which is among the node's data or outputs, to be transposed by `perm`. Nothing if
// the operator depends on the order of the axes, or `value` does not decide the layout of the rest.
std::optional<PermutedNode> Permute(const Node& node, const Value* value, const Ints& perm,
                                    const Rewriter& rewriter);

}  // namespace tenon::core
