#include "kernels/integer_product.h"

#include <array>
#include <cmath>
#include <deque>

#include "graph/formulas/axes.h"
#include "graph/formulas/size.h"
#include "kernels/convert.h"
#include "kernels/quantization.h"

namespace tenon::core {
namespace {

// The largest difference of an 8-bit integer from its zero point.
constexpr int64_t kLargestValue = 255;

struct Axes {
  int summed;
  int zero;  // along which a vector of zero points lies
};

struct Contraction {
  Op op;
  Axes a;
  Axes b;
  int64_t groups = 1;  // the summed axis of `a` is that of `b`, this many times over
  int64_t taps = 1;    // the terms of a sum for each position on that axis
};

// `b` less its zero point, cut along the summed axis.
struct Weights {
  struct Part {
    int64_t begin = 0;
    Tensor values;
    mutable std::array<Derived, 2> derived;  // for the float kernel
  };
  std::deque<Part> parts;
};

StatusOr<Tensor> Centered(const Factor& x, const Axes& axes, ThreadPool& pool) {
  if (x.zero && x.zero.dtype() != x.values.dtype()) {
    return Invalid("a zero point is ", x.zero.dtype(), ", but its tensor is ", x.values.dtype());
  }
  ASSIGN_OR_RETURN(const Tensor zero, AlignParameter(x.zero, x.values.shape(), axes.zero));
  return Dequantize(x.values, {.zero = zero}, pool);
}

// Positions [begin, begin + count) of each group along an axis of floats.
StatusOr<Tensor> Cut(const Tensor& x, int axis, int64_t groups, int64_t begin, int64_t count) {
  const int64_t depth = x.dim(axis) / groups;
  if (count == depth) return x;
  Shape shape = x.shape();
  shape[axis] = groups * count;
  ASSIGN_OR_RETURN(Tensor part, Tensor::Allocate(DType::kFloat, shape));
  const int64_t inner = Product(shape, axis + 1);
  for (int64_t row = 0; row * count * inner < part.size(); ++row) {
    std::copy_n(x.data<float>() + (row * depth + begin) * inner, count * inner,
                part.mutable_data<float>() + row * count * inner);
  }
  return part;
}

StatusOr<Weights> Prepare(const Factor& b, const Contraction& how, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const Tensor values, Centered(b, how.b, pool));
  float largest = 1;
  for (const float value : values.values<float>()) largest = std::max(largest, std::abs(value));
  const int64_t depth = values.dim(how.b.summed);
  const int64_t safe =
      (int64_t{1} << 24) / kLargestValue / static_cast<int64_t>(largest) / Max(how.taps, 1);
  // A window too large for floats even in one channel is summed whole, in doubles.
  const int64_t count = safe == 0 || values.size() == 0 ? 1 : CeilDiv(depth, safe);
  Weights weights;
  for (int64_t i = 0; i < count; ++i) {
    Weights::Part& part = weights.parts.emplace_back();
    part.begin = depth * i / count;
    part.derived[1].is_constant = true;
    ASSIGN_OR_RETURN(part.values, Cut(values, how.b.summed, 1, part.begin,
                                      depth * (i + 1) / count - part.begin));
    ASSIGN_OR_RETURN(part.values, Convert(part.values, safe == 0 ? DType::kDouble : DType::kFloat));
  }
  return weights;
}

// Adds whole floats or doubles to `total`, which starts as no tensor.
Status Accumulate(const Tensor& part, Tensor& total) {
  if (!total) {
    ASSIGN_OR_RETURN(total, Tensor::Allocate(DType::kInt32, part.shape()));
    if (part.dtype() == DType::kDouble) return ConvertInto(part, total);
    std::fill_n(total.mutable_data<int32_t>(), total.size(), 0);
  }
  auto* sum = total.mutable_data<int32_t>();
  for (const float term : part.values<float>()) *sum++ += static_cast<int32_t>(term);
  return OkStatus();
}

StatusOr<Tensor> Contract(KernelContext& c, const Factor& a, const Factor& b, int b_input,
                          const Contraction& how) {
  const int64_t depth = a.values.dim(how.a.summed);
  if (how.groups < 1 || depth % how.groups != 0 ||
      depth / how.groups != b.values.dim(how.b.summed)) {
    return Invalid("the inner dims of ", ToString(a.values), " and ", ToString(b.values),
                   " do not fit");
  }
  ASSIGN_OR_RETURN(const Tensor left, Centered(a, how.a, c.pool()));
  ASSIGN_OR_RETURN(const auto weights, DeriveWith<Weights>(c, b_input, {b.zero}, [&] {
                     return Prepare(b, how, c.pool());
                   }));
  Tensor total;
  for (const Weights::Part& part : weights->parts) {
    ASSIGN_OR_RETURN(
        Tensor x, Cut(left, how.a.summed, how.groups, part.begin, part.values.dim(how.b.summed)));
    ASSIGN_OR_RETURN(x, Convert(x, part.values.dtype()));
    ASSIGN_OR_RETURN(x, RunPlain(how.op, {x, part.values}, c.pool(), absl::MakeSpan(part.derived)));
    RETURN_IF_ERROR(Accumulate(x, total));
  }
  return total;
}

}  // namespace

StatusOr<Tensor> IntegerMatMul(KernelContext& c, const Factor& a, const Factor& b, int b_input) {
  const int left = a.values.rank();
  const int right = b.values.rank();
  if (left == 0 || right == 0) return Invalid("an input is a scalar");
  return Contract(c, a, b, b_input,
                  {Op("", "MatMul", kLastOpset), {left - 1, -2}, {std::max(right - 2, 0), -1}});
}

StatusOr<Tensor> IntegerConv(KernelContext& c, const Factor& a, const Factor& b, int b_input) {
  if (b.values.rank() < 3 || a.values.rank() != b.values.rank()) {
    return Invalid("X and W must have one rank, of 3 or more");
  }
  return Contract(c, a, b, b_input,
                  {Op("", "Conv", kLastOpset, c.op().attributes()),
                   {1, 1},
                   {1, 0},
                   c.op().Int("group", 1),
                   Product(b.values.shape(), 2)});
}

StatusOr<Tensor> IntegerGemm(KernelContext& c, const Factor& a, const Factor& b, int b_input) {
  if (a.values.rank() != 2 || b.values.rank() != 2) return Invalid("A and B must be matrices");
  const int left = c.op().Flag("transA") ? 1 : 0;
  const int right = c.op().Flag("transB") ? 1 : 0;
  Op gemm("", "Gemm", kLastOpset, {{"transA", int64_t{left}}, {"transB", int64_t{right}}});
  return Contract(c, a, b, b_input, {std::move(gemm), {1 - left, left}, {right, 1 - right}});
}

}  // namespace tenon::core
