#include "inference/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/elements.h"

namespace tenon {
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

constexpr Rule kRules[] = {
    {"Abs", 1, WithContents<Abs>},
    {"Cast", 1, Cast, Rule::kNothing},
    {"CastLike", 1, CastLike, Rule::kNothing},
    {"Ceil", 1, WithContents<Ceil>},
    {"Cos", 1, SameShape},
    {"Erf", 1, SameShape},
    {"Exp", 1, SameShape},
    {"Floor", 1, WithContents<Floor>},
    {"Neg", 1, WithContents<Neg>},
    {"Not", 1, WithContents<Not>},
    {"Relu", 1, WithContents<Relu>},
    {"Sigmoid", 1, SameShape},
    {"Sin", 1, SameShape},
    {"Sqrt", 1, SameShape},
    {"Tanh", 1, SameShape},
};

}  // namespace

absl::Span<const Rule> UnaryRules() { return kRules; }

}  // namespace tenon
