// x * (1 / Sqrt(v)) -> x / Sqrt(v)
//
// The two can differ in the last bit. After a root that is noise; after plain arithmetic, which may
// be working out a size, it is not.
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

struct Formula {
  Pattern x;
  Pattern root = Call("Sqrt", {Pattern()}).Shared();
  Pattern product = Call("Mul", {x, Call("Reciprocal", {root}) | Call("Div", {1, root})});
};

Outcome Fold(const Node& mul, Rewriter& rewriter) {
  if (!IsFloatOrDouble(rewriter.fact(mul.output(0)).dtype))
    return Decline("its type is neither float nor double");
  static const auto& f = *new Formula;
  const std::optional<Match> match = f.product.MatchAt(mul, rewriter);
  if (!match || mul.input(0) == mul.input(1))
    return Decline("neither input is the reciprocal of a root that only it reads");
  if (RoundingMatters(mul.output(0), rewriter)) return Decline(kRoundingMatters);
  return ReplaceAndPrune(mul.output(0), rewriter.Make("Div", {(*match)[f.x], (*match)[f.root]}),
                         rewriter);
}

}  // namespace

Transformer ReciprocalFolding() {
  return {"Divides by a square root instead of multiplying by its reciprocal", {"Mul"}, Fold};
}

}  // namespace tenon::core
