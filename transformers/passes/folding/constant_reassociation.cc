// (x * a) * b -> x * (a * b) and (x + a) + b -> x + (a + b), for constants a and b. Div and Sub
// count too. Scalar factors also meet across a product: MatMul(q * a, k * b) -> MatMul(q * (a * b),
// k).
#include <cmath>

#include "absl/algorithm/container.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

// Two factors further from 1 could overflow or underflow only in one order.
constexpr double kMaxFactor = 0x1p24;
// Of two terms further apart, the smaller would lose digits: (x - 1) + 1e-10 is not x - 1.
constexpr double kMaxRatio = 0x1p8;

// x * constant or x + constant, or with the inverse of the constant.
struct Step {
  const Value* x;
  const Value* constant;
  bool multiplies;
  bool inverts;
};

std::optional<Step> AsStep(const Node* node) {
  if (!node) return std::nullopt;
  const bool inverts = node->Is("Div") || node->Is("Sub");
  if (!inverts && !node->Is("Mul") && !node->Is("Add")) return std::nullopt;
  const int side = !inverts && node->input(0)->is_constant() ? 0 : 1;
  if (!ConstantOf(node->input(side))) return std::nullopt;
  return Step{node->input(1 - side), node->input(side), node->Is("Mul") || node->Is("Div"),
              inverts};
}

std::string_view OperatorOf(bool multiplies, bool inverts) {
  return multiplies ? (inverts ? "Div" : "Mul") : (inverts ? "Sub" : "Add");
}

// Both steps in one, on the input of the first.
const Value* Merged(const Step& first, const Step& second, Rewriter& rewriter) {
  const Value* both = MakeFolded(OperatorOf(first.multiplies, first.inverts != second.inverts),
                                 {first.constant, second.constant}, {}, rewriter);
  return rewriter.Make(OperatorOf(first.multiplies, first.inverts), {first.x, both});
}

// Whether broadcasting `b` to `a` adds no element.
bool Covers(const Tensor& a, const Tensor& b) {
  for (int axis = -1; axis >= -b.rank(); --axis) {
    if (b.dim(axis) != 1 && (-axis > a.rank() || a.dim(axis) != b.dim(axis))) return false;
  }
  return true;
}

bool IsModerate(const Tensor& factor) {
  return absl::c_all_of(factor.ToDoubles(), [](double x) {
    return std::abs(x) <= kMaxFactor && std::abs(x) >= 1 / kMaxFactor;
  });
}

bool AreComparable(const Tensor& a, const Tensor& b, const Rewriter& rewriter) {
  const Tensor ratios = Computed("Div", {a, b}, {}, rewriter);
  return ratios && absl::c_all_of(ratios.ToDoubles(), [](double ratio) {
           const double size = std::abs(ratio);
           return !std::isnormal(size) || (size <= kMaxRatio && size >= 1 / kMaxRatio);
         });
}

bool ScalesExactly(const Step& step) {
  int exponent = 0;
  return step.multiplies && absl::c_all_of(step.constant->tensor()->ToDoubles(), [&](double x) {
           return std::abs(std::frexp(x, &exponent)) == 0.5;
         });
}

// Why floats must stay in their order, or else empty.
std::string_view Objection(const Node& node, const Step& first, const Step& second,
                           const Rewriter& rewriter) {
  const Tensor& a = *first.constant->tensor();
  const Tensor& b = *second.constant->tensor();
  if (first.multiplies ? !IsModerate(a) || !IsModerate(b)
                       : IsRoundingAddend(first.constant) || IsRoundingAddend(second.constant) ||
                             !AreComparable(a, b, rewriter))
    return "a constant is too large or too small to be regrouped";
  if (!rewriter.fact(node.output(0)).contents.empty()) return "less would be known of its elements";
  const bool is_exact =
      first.inverts == second.inverts && (ScalesExactly(first) || ScalesExactly(second));
  return !is_exact && RoundingMatters(node.output(0), rewriter) ? kRoundingMatters : "";
}

// A scalar factor of floats on an input of `product`.
std::optional<Step> FactorOf(const Node& product, int i, const Rewriter& rewriter) {
  const std::optional<Step> step = AsStep(SoleProducer(product.input(i)));
  const bool is_factor =
      step && step->multiplies && NumberOf(step->constant) &&
      IsModerate(*step->constant->tensor()) &&
      step->constant->tensor()->rank() <= std::min(rewriter.fact(step->x).rank(), 1);
  return is_factor ? step : std::nullopt;
}

Outcome MergeAcrossProduct(const Node& product, Rewriter& rewriter) {
  const std::optional<Step> left = FactorOf(product, 0, rewriter);
  const std::optional<Step> right = FactorOf(product, 1, rewriter);
  if (!left || !right) return Decline("its inputs do not both have a constant factor");
  if (RoundingMatters(product.output(0), rewriter)) return Decline(kRoundingMatters);
  return ReplaceAndPrune(product.output(0),
                         rewriter.Make("MatMul", {Merged(*left, *right, rewriter), right->x}),
                         rewriter);
}

Outcome Reassociate(const Node& node, Rewriter& rewriter) {
  if (node.Is("MatMul")) return MergeAcrossProduct(node, rewriter);
  const std::optional<Step> second = AsStep(&node);
  const std::optional<Step> first = second ? AsStep(SoleProducer(second->x)) : std::nullopt;
  if (!first || first->multiplies != second->multiplies)
    return Decline("it does not follow the same kind of arithmetic with a constant");
  const Tensor& a = *first->constant->tensor();
  const Tensor& b = *second->constant->tensor();
  if (!Covers(a, b) && !Covers(b, a)) return Decline("the constants would broadcast each other");
  const Fact& y = rewriter.fact(node.output(0));
  if (IsFloatOrDouble(y.dtype)) {
    const std::string_view objection = Objection(node, *first, *second, rewriter);
    if (!objection.empty()) return Decline(objection);
  } else if (!IsInteger(y.dtype) || (first->multiplies && (first->inverts || second->inverts))) {
    return Decline("its type rounds too coarsely");
  }
  if (!MayCopy(first->constant, rewriter) || !MayCopy(second->constant, rewriter))
    return Decline("it would grow the model");
  return ReplaceAndPrune(node.output(0), Merged(*first, *second, rewriter), rewriter);
}

}  // namespace

Transformer ConstantReassociation() {
  return {"Merges two constant factors or two constant terms in a row",
          {"Add", "Div", "MatMul", "Mul", "Sub"},
          Reassociate};
}

}  // namespace tenon::core
