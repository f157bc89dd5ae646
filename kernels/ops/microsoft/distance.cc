#include <cmath>
#include <numeric>

#include "kernels/base/input_checks.h"

namespace tenon::core {
namespace {

template <class T>
void Distances(const Tensor& a, const Tensor& b, bool takes_root, int64_t row, Tensor& y) {
  const int64_t depth = a.dim(1);
  const T* point = a.data<T>() + row * depth;
  for (int64_t j = 0; j < b.dim(0); ++j) {
    const T sum =
        std::transform_reduce(point, point + depth, b.data<T>() + j * depth, T{0}, std::plus(),
                              [](T left, T right) { return (left - right) * (left - right); });
    y.mutable_data<T>()[row * b.dim(0) + j] = takes_root ? std::sqrt(sum) : sum;
  }
}

StatusOr<int> TakesRoot(const Op& op) {
  return Choice(op, "metric", "sqeuclidean", {"sqeuclidean", "euclidean"});
}

// From each row of A to each row of B.
Status CDist(KernelContext& c) {
  ASSIGN_OR_RETURN(const int takes_root, TakesRoot(c.op()));
  const Tensor& a = c.input(0);
  const DType dtype = a.dtype() == DType::kDouble ? DType::kDouble : DType::kFloat;
  RETURN_IF_ERROR(CheckInput(c, 0, "A", dtype, {kAnySize, kAnySize}));
  RETURN_IF_ERROR(CheckInput(c, 1, "B", dtype, {kAnySize, a.dim(1)}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, {a.dim(0), c.input(1).dim(0)}));
  c.pool().ParallelFor(
      y.size() == 0 ? 0 : a.dim(0), c.input(1).size(), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row)
          (dtype == DType::kFloat ? Distances<float> : Distances<double>)(a, c.input(1),
                                                                          takes_root != 0, row, y);
      });
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"com.microsoft.CDist", 1, CDist}.Checking(CheckAttributes<TakesRoot>)};

}  // namespace

absl::Span<const Kernel> MicrosoftDistanceKernels() { return kKernels; }

}  // namespace tenon::core
