// first, second = Split<axis = -1>(x)
// x * cos + Concat<axis = -1>(-second, first) * sin  ->  tenon.Rotary(x, cos, sin)
#include "graph/operators/axes.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

struct Formula {
  Pattern x, first, second, cos, sin;
  Pattern turned = Call("Concat", {Call("Neg", {second}), first});
  Pattern rotated = x * cos + turned * sin;
};

bool IsAlongLastAxis(const Node& node, int rank) {
  return ResolveAxis(node.op().Int("axis", 0), rank).value_or(-1) == rank - 1;
}

bool Fits(const Formula& f, const Match& match, const Rewriter& rewriter) {
  const auto shape_of = [&](const Pattern& part) {
    return rewriter.fact(match[part]).shape.value_or(Dims());
  };
  const Dims x = shape_of(f.x);
  const int rank = static_cast<int>(x.size());
  const Node* split = ProducerIf(match[f.first], "Split");
  const Node& concat = match.node(f.turned);
  if (x.empty() || !split || split->input(0) != match[f.x] || split->num_outputs() != 2 ||
      split->output(0) != match[f.first] || split->output(1) != match[f.second] ||
      concat.num_inputs() != 2 || !IsAlongLastAxis(*split, rank) || !IsAlongLastAxis(concat, rank))
    return false;
  const auto is_row = [&](const Dims& table) {
    return !table.empty() && SurelyEqual(table.back(), x.back());
  };
  return SurelySame(shape_of(f.first), shape_of(f.second)) && SurelySame(shape_of(f.rotated), x) &&
         is_row(shape_of(f.cos)) && is_row(shape_of(f.sin));
}

Outcome Fuse(const Node& add, Rewriter& rewriter) {
  static const auto& f = *new Formula;
  const std::optional<Match> match =
      f.rotated.MatchAt(add, rewriter, [&](const Match& m) { return Fits(f, m, rewriter); });
  if (!match || !IsLowerableFloat(add, rewriter))
    return Decline("it is not a rotary position embedding of floats");
  rewriter.Inspect((*match)[f.first]);
  return ReplaceAndPrune(
      add.output(0),
      rewriter.Make("tenon.Rotary", {(*match)[f.x], (*match)[f.cos], (*match)[f.sin]}), rewriter);
}

}  // namespace

Transformer RotaryFusion() {
  return {"Makes one operator of a rotary position embedding that is spelled out", {"Add"}, Fuse};
}

}  // namespace tenon::core
