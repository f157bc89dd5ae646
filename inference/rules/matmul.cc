#include "graph/operators/matmul.h"

#include "graph/operators/einsum.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/float_inputs.h"

namespace tenon::core {
namespace {

Status ProductShape(RuleContext& c, const Dims& a, const Dims& b) {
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

Status MatMul(RuleContext& c) {
  return c.input(1).shape ? ProductShape(c, c.shape(0), c.shape(1)) : OkStatus();
}

// An input of FusedMatMul, as MatMul would take it.
StatusOr<Dims> Rearranged(const Dims& x, bool moves_batch, bool flips) {
  Dims dims = x;
  if (moves_batch) {
    ASSIGN_OR_RETURN(const Ints perm, BatchFirstPermutation(static_cast<int>(x.size())));
    for (size_t i = 0; i < x.size(); ++i) dims[i] = x[perm[i]];
  }
  if (flips && x.size() > 1) std::swap(dims[x.size() - 2], dims.back());
  return dims;
}

Status FusedMatMul(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1}));
  c.output(0) = Fact::OfTensor(dtype);
  if (!c.input(0).shape || !c.input(1).shape) return OkStatus();
  const Op& op = c.op();
  ASSIGN_OR_RETURN(const Dims a, Rearranged(c.shape(0), op.Flag("transBatchA"), op.Flag("transA")));
  ASSIGN_OR_RETURN(const Dims b, Rearranged(c.shape(1), op.Flag("transBatchB"), op.Flag("transB")));
  return ProductShape(c, a, b);
}

Status Gemm(RuleContext& c) {
  // onnxruntime takes a vector for a row.
  Dims a = c.input(0).rank() == 1 ? Dims{1, c.shape(0)[0]} : c.ShapeOfRank(0, 2);
  Dims b = c.ShapeOfRank(1, 2);
  if (c.op().Flag("transA")) std::swap(a[0], a[1]);
  if (c.op().Flag("transB")) std::swap(b[0], b[1]);
  c.Merge(a[1], b[0], "the inner dims");
  const Dims shape = {a[0], b[1]};
  if (c.input(2).shape) RequireStretches(c, c.shape(2), shape);
  return c.SetShape(shape);
}

Status GemmOfAnyRank(RuleContext& c) {
  ASSIGN_OR_RETURN(const Dims a, Rearranged(c.shape(0), false, c.op().Flag("transA")));
  ASSIGN_OR_RETURN(const Dims b, Rearranged(c.ShapeOfRank(1, 2), false, c.op().Flag("transB")));
  RETURN_IF_ERROR(ProductShape(c, a, b));
  if (c.input(2).shape) RequireStretches(c, c.shape(2), *c.output(0).shape);
  return OkStatus();
}

Status GroupedMatMul(RuleContext& c) {
  const Dims x = c.ShapeOfRank(0, 2);
  const Dims w = c.ShapeOfRank(1, 3);
  const Dims picks = c.ShapeOfRank(2, 2);
  const bool transposed = c.op().Flag("transB");
  c.Merge(x[1], w[transposed ? 2 : 1], "the inner dims");
  return c.SetShape(
      Dims{c.Merge(x[0], picks[0], "the counts of tokens"), picks[1], w[transposed ? 1 : 2]});
}

Status CDist(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1}));
  const Dims a = c.ShapeOfRank(0, 2);
  const Dims b = c.ShapeOfRank(1, 2);
  c.Merge(a[1], b[1], "the lengths of the rows");
  c.output(0) = Fact::OfTensor(dtype, Dims{a[0], b[0]});
  return OkStatus();
}

Status FusedGemm(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1}, {2}));
  c.output(0) = Fact::OfTensor(dtype);
  return Gemm(c);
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
    {"Gemm", 29, GemmOfAnyRank},
    {"GroupedMatMul", 1, GroupedMatMul, Rule::kNothing},
    {"MatMul", 1, MatMul},
    {"com.microsoft.CDist", 1, CDist, Rule::kNothing},
    {"com.microsoft.FusedGemm", 1, FusedGemm, Rule::kNothing},
    {"com.microsoft.FusedMatMul", 1, FusedMatMul, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> MatmulRules() { return kRules; }

}  // namespace tenon::core
