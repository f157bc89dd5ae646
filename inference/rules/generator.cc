#include "inference/rule.h"
#include "inference/rules/support/elements.h"

namespace tenon {
namespace {

Status ConstantOfShape(RuleContext& c) {
  const auto* value = c.op().Find<Tensor>("value");
  c.output(0) = Fact::OfTensor(value ? value->dtype() : DType::kFloat, c.input(0).Elements());
  return OkStatus();
}

Status Range(RuleContext& c) {
  c.output(0).shape = Dims(1);
  Fraction arguments[3];
  for (int i = 0; i < 3; ++i) {
    if (c.input(i).Elements().value_or(Dims()).size() == 1) arguments[i] = ElementAt(c.input(i), 0);
    if (!IsRepresentable(arguments[i])) return OkStatus();
  }
  const auto& [start, limit, delta] = arguments;
  if (delta.numerator == 0) return Invalid("its delta is 0");
  // ceil((limit - start) / delta)
  const Dim span = limit.numerator * start.denominator - start.numerator * limit.denominator;
  const Dim step = delta.numerator * start.denominator * limit.denominator;
  const Dim length = Max(-FloorDiv(-span * delta.denominator, step), 0);
  if (length.is_constant() && length.offset() <= kMaxContents &&
      c.output(0).dtype == DType::kInt64) {
    for (int64_t i = 0; i < length.offset(); ++i)
      c.output(0).contents.push_back(start.numerator + delta.numerator * i);
  }
  return c.SetShape(Dims{length});
}

constexpr Rule kRules[] = {
    {"ConstantOfShape", 1, ConstantOfShape, Rule::kNothing},
    {"Range", 1, Range, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> GeneratorRules() { return kRules; }

}  // namespace tenon
