// Clip(x + 3, 0, 6) / 6 -> HardSigmoid(x), also as a factor, and Clip(x * a + b, 0, 1) too.
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

struct Formula {
  Pattern x;
  Pattern gated;
  Pattern relu6 = Call("Clip", {x + 3}).WithMoreInputs();
  Pattern sixths = (relu6 / 6) | (gated * relu6 / 6);

  Pattern alpha = AnyNumber();
  Pattern beta = AnyNumber();
  Pattern line = Call("Clip", {x * alpha + beta}).WithMoreInputs();
};

const Value* MakeHardSigmoid(const Value* x, double alpha, double beta, Rewriter& rewriter) {
  return rewriter.Make("HardSigmoid", {x},
                       {{"alpha", static_cast<float>(alpha)}, {"beta", static_cast<float>(beta)}});
}

Outcome FuseLine(const Node& clip, const Formula& formula, Rewriter& rewriter) {
  if (IntervalOf(clip, rewriter) != Interval{0, 1}) return Decline("its bounds are not 0 and 1");
  const std::optional<Match> match = formula.line.MatchAt(clip, rewriter);
  if (!match) return Decline("its input is not x * alpha + beta with constant alpha and beta");
  if (RoundingMatters(clip.output(0), rewriter)) return Decline(kRoundingMatters);
  return ReplaceAndPrune(clip.output(0),
                         MakeHardSigmoid((*match)[formula.x], *NumberOf((*match)[formula.alpha]),
                                         *NumberOf((*match)[formula.beta]), rewriter),
                         rewriter);
}

Outcome Fuse(const Node& root, Rewriter& rewriter) {
  if (rewriter.fact(root.output(0)).dtype != DType::kFloat) return Decline("its type is not float");
  static const auto& formula = *new Formula;
  if (root.Is("Clip")) return FuseLine(root, formula, rewriter);
  const std::optional<Match> match = formula.sixths.MatchAt(root, rewriter);
  if (!match) return Decline("it is not the last node of the formula");
  if (IntervalOf(match->node(formula.relu6), rewriter) != Interval{0, 6})
    return Decline("the bounds are not 0 and 6");
  if (RoundingMatters(root.output(0), rewriter)) return Decline(kRoundingMatters);
  const Value* y = MakeHardSigmoid((*match)[formula.x], 1.0 / 6, 0.5, rewriter);
  if (const Value* gated = (*match)[formula.gated]) y = rewriter.Make("Mul", {gated, y});
  return ReplaceAndPrune(root.output(0), y, rewriter);
}

}  // namespace

Transformer HardSigmoidFusion() {
  return {"Makes a HardSigmoid of its formula", {"Clip", "Div", "Mul"}, Fuse};
}

}  // namespace tenon::core
