#include "inference/rule.h"
#include "inference/rules/support/common.h"

namespace tenon {
namespace {

Status MatMul(RuleContext& c) {
  if (!c.input(1).shape) return OkStatus();
  const Dims& a = c.shape(0);
  const Dims& b = c.shape(1);
  if (a.empty() || b.empty()) return Invalid("an input is a scalar");
  // A vector is a row on the left and a column on the right, and adds no axis to the result.
  c.Merge(a.back(), b[b.size() > 1 ? b.size() - 2 : 0], "the inner dims");
  const auto batch = [](const Dims& x) {
    return Dims(x.begin(), x.end() - std::min<size_t>(x.size(), 2));
  };
  Dims shape = c.Broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return c.SetShape(shape);
}

Status Gemm(RuleContext& c) {
  Dims a = c.ShapeOfRank(0, 2);
  Dims b = c.ShapeOfRank(1, 2);
  if (c.op().Flag("transA")) std::swap(a[0], a[1]);
  if (c.op().Flag("transB")) std::swap(b[0], b[1]);
  c.Merge(a[1], b[0], "the inner dims");
  const Dims shape = {a[0], b[1]};
  if (c.input(2).shape) RequireStretches(c, c.shape(2), shape);
  return c.SetShape(shape);
}

constexpr Rule kRules[] = {
    {"Gemm", 1, Gemm, Rule::kNothing},
    {"MatMul", 1, MatMul},
};

}  // namespace

absl::Span<const Rule> MatmulRules() { return kRules; }

}  // namespace tenon
