// Transpose(Transpose(x)) -> Transpose(x), or x.
#include "transformers/matching/builders.h"
#include "transformers/matching/permutation.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// Skipping a Transpose that others read saves nothing yet, but they may all skip it.
Outcome Merge(const Node& outer, Rewriter& rewriter) {
  const Node* inner = outer.input(0)->producer();
  const std::optional<Ints> first = PermutationOf(inner, rewriter);
  const std::optional<Ints> second = PermutationOf(&outer, rewriter);
  if (!first || !second) return Decline("it does not follow a Transpose of a known rank");
  if (&inner->graph() != &outer.graph())
    return Decline("the first Transpose is better left outside this subgraph");
  return ReplaceAndPrune(outer.output(0),
                         Permuted(inner->input(0), Composed(*first, *second), rewriter), rewriter);
}

}  // namespace

Transformer TransposeMerging() {
  return {"Merges or cancels a Transpose of a Transpose", {"Transpose"}, Merge};
}

}  // namespace tenon::core
