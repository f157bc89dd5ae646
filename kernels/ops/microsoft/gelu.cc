// The com.microsoft forms of Gelu. Each is x times a gate in [0, 1], after an optional bias.
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/simd/arithmetic.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

using Function = absl::FunctionRef<void(const float* x, float* y, int64_t count)>;

// So much stays in the L1 cache from one pass to the next.
constexpr int64_t kStretch = 2048;

Status AfterBias(KernelContext& c, Function function) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  RETURN_IF_ERROR(CheckOptionalInput(c, 1, "bias", DType::kFloat, {x.rank() > 0 ? x.dim(-1) : 1}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  const float* bias = c.input(1).data<float>();
  const int64_t row = bias ? c.input(1).size() : x.size();
  c.pool().ParallelFor(x.size(), 1, [&](int64_t at, int64_t end) {
    float sums[kStretch];
    while (at < end) {
      const int64_t count = std::min({kStretch, end - at, row - at % row});
      const float* in = x.data<float>() + at;
      if (bias) simd::Combine(simd::Operation::kAdd, {in}, {bias + at % row}, sums, 1, count);
      function(bias ? sums : in, y.mutable_data<float>() + at, count);
      at += count;
    }
  });
  return OkStatus();
}

Status Gelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 1, 1));
  return AfterBias(c, simd::Gelu);
}

Status BiasGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 2, 1));
  RETURN_IF_ERROR(CheckType(c, 1, "bias", DType::kFloat));
  return AfterBias(c, simd::Gelu);
}

Status FastGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 2, 1));
  return AfterBias(c, simd::TanhGelu);
}

Status QuickGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 1, 1));
  const float alpha = c.op().Float("alpha", 1.702F);
  return AfterBias(c, [&](const float* x, float* y, int64_t count) {
    simd::Combine(simd::Operation::kMul, {x}, {&alpha, 0, true}, y, 1, count);
    simd::Sigmoid(y, y, count);
    simd::Combine(simd::Operation::kMul, {x}, {y}, y, 1, count);
  });
}

constexpr Kernel kKernels[] = {
    Kernel{"com.microsoft.BiasGelu", 1, BiasGelu}.Checking(CheckFloatKernel<2>),
    Kernel{"com.microsoft.FastGelu", 1, FastGelu}.Checking(CheckFloatKernel<2>),
    Kernel{"com.microsoft.Gelu", 1, Gelu}.Checking(CheckFloatKernel<1>),
    Kernel{"com.microsoft.QuickGelu", 1, QuickGelu}.Checking(CheckFloatKernel<1>),
};

}  // namespace

absl::Span<const Kernel> MicrosoftGeluKernels() { return kKernels; }

}  // namespace tenon::core
