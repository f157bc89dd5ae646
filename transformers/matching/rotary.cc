#include "transformers/matching/rotary.h"

#include "graph/operators/axes.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

struct Formula {
  Pattern x, first, second, cos, sin;
  Pattern turned = Call("Concat", {Call("Neg", {second}), first});
  Pattern rotated = x * cos + turned * sin;
};

bool Fits(const Formula& f, const Match& match, const Rewriter& rewriter) {
  const auto shape_of = [&](const Pattern& part) {
    return rewriter.fact(match[part]).shape.value_or(Dims());
  };
  const Dims x = shape_of(f.x);
  const Node* split = ProducerIf(match[f.first], "Split");
  const Node& concat = match.node(f.turned);
  if (x.empty() || !split || split->input(0) != match[f.x] || split->num_outputs() != 2 ||
      split->output(0) != match[f.first] || split->output(1) != match[f.second] ||
      concat.num_inputs() != 2 || !IsAlongLastAxis(*split, rewriter) ||
      !IsAlongLastAxis(concat, rewriter))
    return false;
  const auto is_row = [&](const Dims& table) {
    return !table.empty() && SurelyEqual(table.back(), x.back());
  };
  return SurelySame(shape_of(f.first), shape_of(f.second)) && SurelySame(shape_of(f.rotated), x) &&
         is_row(shape_of(f.cos)) && is_row(shape_of(f.sin));
}

}  // namespace

std::optional<RotaryOperands> MatchRotary(const Node& add, const Rewriter& rewriter) {
  static const auto& f = *new Formula;
  const std::optional<Match> match =
      f.rotated.MatchAt(add, rewriter, [&](const Match& m) { return Fits(f, m, rewriter); });
  if (!match) return std::nullopt;
  rewriter.Inspect((*match)[f.first]);
  return RotaryOperands{(*match)[f.x], (*match)[f.cos], (*match)[f.sin]};
}

bool IsAlongLastAxis(const Node& node, const Rewriter& rewriter) {
  const int rank = rewriter.fact(node.output(0)).rank();
  return rank > 0 && ResolveAxis(node.op().Int("axis", 0), rank).value_or(-1) == rank - 1;
}

}  // namespace tenon::core
