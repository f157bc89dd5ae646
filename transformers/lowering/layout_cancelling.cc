// ChannelsLast(ChannelsFirst(x)) -> x. Either one also merges with a Transpose beside it, as in a
// model that was converted from a framework whose channels come last.

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

std::optional<Ints> PermutationOf(const Node* node, int rank) {
  if (node && node->Is("tenon.ChannelsLast")) return ToChannelsLast(rank);
  if (node && node->Is("tenon.ChannelsFirst")) return ToChannelsFirst(rank);
  if (!node || !node->Is("Transpose")) return std::nullopt;
  const StatusOr<Ints> perm = ResolvePermutation(node->op(), rank);
  return perm.ok() ? std::optional(*perm) : std::nullopt;
}

Outcome Cancel(const Node& outer, Rewriter& rewriter) {
  const Node* inner = outer.input(0)->producer();
  if (!inner || (inner->Is("Transpose") && outer.Is("Transpose")) || !IsLowerable(outer, rewriter))
    return Decline("there is no change of layout to merge");
  const int rank = rewriter.fact(outer.output(0)).rank();
  if (rank < 3) return Decline("it is not of an image");
  const std::optional<Ints> first = PermutationOf(inner, rank);
  const std::optional<Ints> second = PermutationOf(&outer, rank);
  if (!first || !second) return Decline("its input is not permuted");
  Ints merged;
  for (const int64_t axis : *second) merged.push_back((*first)[axis]);
  return ReplaceAndPrune(outer.output(0), Permuted(inner->input(0), merged, rewriter), rewriter);
}

}  // namespace

Transformer LayoutCancelling() {
  return {"Cancels changes of layout, or merges one with a Transpose",
          {"Transpose", "tenon.ChannelsFirst", "tenon.ChannelsLast"},
          Cancel};
}

}  // namespace tenon::core
