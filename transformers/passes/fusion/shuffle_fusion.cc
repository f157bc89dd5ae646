// Makes one Gather of a channel shuffle: a view, a Transpose and a view that only reorder one axis.
//
//   [N, 6, H, W] -> [N, 2, 3, H, W] -> [N, 3, 2, H, W] -> [N, 6, H, W]
//   ->  Gather<axis = 1>(x, [0, 3, 1, 4, 2, 5])
#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/permutation.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxChannels = 4096;

struct Formula {
  Pattern x;
  Pattern grouped = Call("Reshape", {x, Pattern()});
  Pattern swapped = Call("Transpose", {grouped});
  Pattern shuffled = Call("Reshape", {swapped, Pattern()});
};

// For each channel, the one that it comes from. No tensor unless `grouped` only splits axis 1 of
// `x`, and `perm` only moves the parts.
Tensor Sources(const Dims& x, const Dims& grouped, const Ints& perm, const Rewriter& rewriter) {
  const int64_t parts = std::ssize(grouped) - std::ssize(x) + 1;
  if (parts < 2 || !x[1].is_constant() || x[1].offset() > kMaxChannels) return {};
  Dims joined = grouped;
  joined.erase(joined.begin() + 1, joined.begin() + parts);
  joined[1] = Product(grouped, 1, parts + 1);
  Shape shape(grouped.size(), 1);
  for (int64_t axis = 0; axis < std::ssize(grouped); ++axis) {
    const bool is_part = axis >= 1 && axis <= parts;
    if (is_part ? !grouped[axis].is_constant() : perm[axis] != axis) return {};
    if (is_part) shape[axis] = grouped[axis].offset();
  }
  if (!SurelySame(joined, x)) return {};
  Ints channels(x[1].offset());
  absl::c_iota(channels, 0);
  const Tensor moved =
      Computed("Transpose", {Tensor::Of<int64_t>(shape, channels)}, {{"perm", perm}}, rewriter);
  return moved.size() > 0 ? moved.Reshaped({moved.size()}) : Tensor();
}

Outcome Fuse(const Node& reshape, Rewriter& rewriter) {
  static const auto& f = *new Formula;
  const std::optional<Match> match = f.shuffled.MatchAt(reshape, rewriter);
  if (!match || ReadsDequantized(match->node(f.grouped)))
    return Decline("it does not follow a Transpose of a Reshape");
  const Fact& x = rewriter.fact((*match)[f.x]);
  const std::optional<Ints> perm = PermutationOf(&match->node(f.swapped), rewriter);
  // Along the last axis, a Gather would copy the elements one by one.
  if (!perm || x.rank() < 3 || !SurelyAlike(x, rewriter.fact(reshape.output(0))))
    return Decline("it does not restore the shape of an image");
  Tensor sources = Sources(*x.shape, *rewriter.fact((*match)[f.grouped]).shape, *perm, rewriter);
  if (!sources) return Decline("it does not just reorder the channels");
  return ReplaceAndPrune(
      reshape.output(0),
      rewriter.Make("Gather", {(*match)[f.x], rewriter.Constant(std::move(sources))},
                    {{"axis", int64_t{1}}}),
      rewriter);
}

}  // namespace

Transformer ShuffleFusion() { return {"Makes one Gather of a channel shuffle", {"Reshape"}, Fuse}; }

}  // namespace tenon::core
