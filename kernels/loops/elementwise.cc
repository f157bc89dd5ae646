#include "kernels/loops/elementwise.h"

#include "graph/operators/size.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

// Threads share out elements by so many, which keeps their vectors aligned.
constexpr int64_t kStretch = 64;

}  // namespace

Status MapRows(KernelContext& c, DType result,
               absl::FunctionRef<void(const void* x, void* y, int64_t count)> row) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, result, x.shape()));
  c.pool().ParallelFor(x.size(), 1, [&](int64_t begin, int64_t end) {
    row(x.data() + begin * BitWidth(x.dtype()) / 8, y.mutable_data() + begin * BitWidth(result) / 8,
        end - begin);
  });
  return OkStatus();
}

void ZipRows(const Tensor& a, const Tensor& b, Tensor& y, ThreadPool& pool,
             absl::FunctionRef<void(const PairRow&)> row) {
  const RowWalk walk(y.shape(), {BroadcastStrides(a.shape(), y.rank()),
                                 BroadcastStrides(b.shape(), y.rank()), Strides(y.shape())});
  const int64_t a_width = BitWidth(a.dtype()) / 8;
  const int64_t b_width = BitWidth(b.dtype()) / 8;
  const int64_t y_width = BitWidth(y.dtype()) / 8;
  walk.Run(pool, 1, [&](const RowWalk::Offsets& at, int64_t count) {
    row({a.data() + at[0] * a_width, b.data() + at[1] * b_width, y.mutable_data() + at[2] * y_width,
         count, walk.steps()[0] != 0, walk.steps()[1] != 0});
  });
}

void ZipFloats(simd::Operation operation, const Tensor& a, const Tensor& b, Tensor& y,
               ThreadPool& pool) {
  // Most operands are alike, and a decoder has hundreds that are too small to pay for a walk.
  const auto is_flat = [&](const Tensor& x) { return x.size() == y.size() || x.size() == 1; };
  if (is_flat(a) && is_flat(b)) {
    return pool.ParallelFor(
        CeilDiv(y.size(), kStretch), kStretch / 4, [&](int64_t first, int64_t end) {
          const int64_t at = first * kStretch;
          const auto part = [&](const Tensor& x) {
            return simd::Operand{x.data<float>() + (x.size() == 1 ? 0 : at), 0, x.size() == 1};
          };
          simd::Combine(operation, part(a), part(b), y.mutable_data<float>() + at, 1,
                        Min(end * kStretch, y.size()) - at);
        });
  }
  const RowWalk walk(y.shape(), {BroadcastStrides(a.shape(), y.rank()),
                                 BroadcastStrides(b.shape(), y.rank()), Strides(y.shape())});
  walk.RunRows(pool, 1, [&](const RowWalk::Offsets& at, int64_t rows, int64_t count) {
    const auto part = [&](const Tensor& x, int k) {
      return simd::Operand{x.data<float>() + at[k], walk.row_steps()[k], walk.steps()[k] == 0};
    };
    simd::Combine(operation, part(a, 0), part(b, 1), y.mutable_data<float>() + at[2], rows, count);
  });
}

StatusOr<Shape> BroadcastInputs(const KernelContext& c) {
  Shape shape = c.input(0).shape();
  for (int i = 1; i < c.num_inputs(); ++i) {
    ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, c.input(i).shape()));
  }
  return shape;
}

Status MapInDoubles(KernelContext& c, absl::FunctionRef<double(double)> f) {
  const Tensor& x = c.input(0);
  if (IsFloat(x.dtype())) return Map<Floats>(c, f);
  std::vector<double> values = x.ToDoubles();
  for (double& value : values) value = f(value);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return ConvertInto({DType::kDouble, x.shape(), values.data(), nullptr}, y);
}

Status MapVectorized(KernelContext& c,
                     absl::FunctionRef<void(const float* x, float* y, int64_t count)> floats,
                     absl::FunctionRef<double(double)> f) {
  if (c.input(0).dtype() != DType::kFloat) return MapInDoubles(c, f);
  return MapRows(c, DType::kFloat, [&](const void* x, void* y, int64_t count) {
    floats(static_cast<const float*>(x), static_cast<float*>(y), count);
  });
}

}  // namespace tenon::core
