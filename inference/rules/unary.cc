#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/elements.h"

namespace tenon::core {
namespace {

template <Fraction (*kElement)(const Fraction&)>
Status WithContents(RuleContext& c) {
  RETURN_IF_ERROR(SameShape(c));
  MapContents(c, [](auto x) { return kElement(x[0]); });
  return OkStatus();
}

Fraction Neg(const Fraction& x) { return {-x.numerator, x.denominator}; }
Fraction Not(const Fraction& x) { return {1 - x.numerator}; }
Fraction Floor(const Fraction& x) { return {FloorDiv(x.numerator, x.denominator)}; }
Fraction Ceil(const Fraction& x) { return Neg(Floor(Neg(x))); }

Fraction Relu(const Fraction& x) {
  return IsRepresentable(x) ? Fraction{Max(x.numerator, 0), x.denominator} : Fraction();
}

Fraction Abs(const Fraction& x) {
  return IsRepresentable(x) ? Fraction{Max(x.numerator, -x.numerator), x.denominator} : Fraction();
}

Fraction Sign(const Fraction& x) {
  return IsRepresentable(x) ? Fraction{Max(Min(x.numerator, 1), -1)} : Fraction();
}

Fraction Reciprocal(const Fraction& x) {
  return IsRepresentable(x) ? Fraction{x.denominator, x.numerator} : Fraction();
}

// Rounding halves up and rounding them down differ only at a tie, where the sum picks the even one.
Fraction Round(const Fraction& x) {
  if (!IsRepresentable(x)) return {};
  if (x.denominator == 1) return x;
  const Dim up = Floor({2 * x.numerator + x.denominator, 2 * x.denominator}).numerator;
  const Dim down = Ceil({2 * x.numerator - x.denominator, 2 * x.denominator}).numerator;
  return {FloorDiv(up, 2) + FloorDiv(down + 1, 2)};
}

Fraction Limit(const Fraction& x, const std::optional<Fact>& bound,
               Dim (*pick)(const Dim&, const Dim&)) {
  if (!bound) return x;
  if (bound->Elements().value_or(Dims()).size() != 1) return {};
  const Fraction limit = ElementAt(*bound, 0);
  if (!IsRepresentable(x) || !IsRepresentable(limit)) return {};
  return {pick(x.numerator * limit.denominator, limit.numerator * x.denominator),
          x.denominator * limit.denominator};
}

Status Clip(RuleContext& c) {
  RETURN_IF_ERROR(SameShape(c));
  MapContents(c, [&](auto x) {
    return Limit(Limit(x[0], c.Param("min", 1), Max), c.Param("max", 2), Min);
  });
  return OkStatus();
}

Status CastTo(RuleContext& c, DType dtype) {
  c.output(0) = Fact::OfTensor(dtype, c.input(0).shape);
  MapContents(c, [&](auto operands) -> Fraction {
    const auto& [numerator, denominator] = operands[0];
    if (dtype == DType::kBool)
      return {numerator == 0 ? 0 : SurelyDiffer(numerator, 0) ? 1 : Dim::Unknown()};
    return IsFloat(dtype) ? operands[0] : Fraction{TruncDiv(numerator, denominator)};
  });
  return OkStatus();
}

Status Cast(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, DTypeAttribute(c.op(), "to", DType::kUnknown));
  return CastTo(c, dtype);
}

Status CastLike(RuleContext& c) { return CastTo(c, c.input(1).dtype); }

Status BitCast(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, DTypeAttribute(c.op(), "to", DType::kUnknown));
  c.output(0) = Fact::OfTensor(dtype, c.input(0).shape);
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"Abs", 1, WithContents<Abs>},
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid "
     "HardSwish IsInf IsNaN LeakyRelu Log Log1p Mish Selu Shrink Sigmoid Sin Sinh Softplus "
     "Softsign "
     "Sqrt Swish Tan Tanh",
     1, SameShape},
    {"BitCast", 1, BitCast, Rule::kNothing},
    {"Cast", 1, Cast, Rule::kNothing},
    {"CastLike", 1, CastLike, Rule::kNothing},
    {"Ceil", 1, WithContents<Ceil>},
    {"Clip", 1, Clip},
    {"Floor", 1, WithContents<Floor>},
    {"Neg", 1, WithContents<Neg>},
    {"Not", 1, WithContents<Not>},
    {"Reciprocal", 1, WithContents<Reciprocal>},
    {"Relu", 1, WithContents<Relu>},
    {"Round", 1, WithContents<Round>},
    {"Sign", 1, WithContents<Sign>},
};

}  // namespace

absl::Span<const Rule> UnaryRules() { return kRules; }

}  // namespace tenon::core
