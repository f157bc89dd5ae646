#include "graph/formulas/einsum.h"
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

Status Einsum(RuleContext& c) {
  Ints ranks;
  for (int i = 0; i < c.num_inputs(); ++i) ranks.push_back(c.input(i).rank());
  ASSIGN_OR_RETURN(const Equation equation, ParseEquation(c.op().String("equation", ""), ranks));
  Dims sizes(equation.num_labels, 1);
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Ints& labels = equation.inputs[i];
    const Dims x = c.ShapeOfRank(i, static_cast<int>(labels.size()));
    // Labels broadcast between inputs, but not within one.
    Dims own(equation.num_labels, 1);
    for (size_t axis = 0; axis < x.size(); ++axis) {
      const bool repeats = std::count(labels.begin(), labels.begin() + axis, labels[axis]) > 0;
      Dim& size = own[labels[axis]];
      size = repeats ? c.Merge(size, x[axis], "the dims of a diagonal") : x[axis];
    }
    sizes = c.Broadcast(sizes, own);
  }
  Dims shape;
  for (const int64_t label : equation.output) shape.push_back(sizes[label]);
  return c.SetShape(shape);
}

Status Det(RuleContext& c) {
  const Dims& x = c.shape(0);
  if (x.size() < 2) return Invalid("its input is not a matrix");
  c.Merge(x[x.size() - 2], x.back(), "the sides of a square matrix");
  return c.SetShape(Dims(x.begin(), x.end() - 2));
}

constexpr Rule kRules[] = {
    {"Det", 1, Det},
    {"Einsum", 1, Einsum, Rule::kNothing},
    {"Gemm", 1, Gemm, Rule::kNothing},
    {"MatMul", 1, MatMul},
};

}  // namespace

absl::Span<const Rule> MatmulRules() { return kRules; }

}  // namespace tenon
