// The com.microsoft forms of Gelu. Each is x times a gate in [0, 1], after an optional bias.
#include <numbers>

#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

using Gate = absl::FunctionRef<void(const float* x, float* gate, int64_t count)>;

Status Gated(KernelContext& c, Gate gate) {
  constexpr int64_t kStretch = 512;
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  RETURN_IF_ERROR(CheckOptionalInput(c, 1, "bias", DType::kFloat, {x.rank() > 0 ? x.dim(-1) : 1}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  const float* bias = c.input(1).data<float>();
  const int64_t row = bias ? c.input(1).size() : x.size();
  c.pool().ParallelFor(x.size(), 4, [&](int64_t at, int64_t end) {
    float gates[kStretch];
    while (at < end) {
      const int64_t count = std::min({kStretch, end - at, row - at % row});
      const float* in = x.data<float>() + at;
      float* out = y.mutable_data<float>() + at;
      if (bias) {
        std::transform(in, in + count, bias + at % row, out, std::plus<>());
        in = out;
      }
      gate(in, gates, count);
      std::transform(in, in + count, gates, out, std::multiplies<>());
      at += count;
    }
  });
  return OkStatus();
}

void NormalGate(const float* x, float* gate, int64_t count) {
  for (int64_t i = 0; i < count; ++i) gate[i] = x[i] * (std::numbers::sqrt2_v<float> / 2);
  simd::Erf(gate, gate, count);
  for (int64_t i = 0; i < count; ++i) gate[i] = (1 + gate[i]) / 2;
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
void TanhGate(const float* x, float* gate, int64_t count) {
  constexpr float kSlope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  for (int64_t i = 0; i < count; ++i) gate[i] = kSlope * x[i] * (1 + 0.044715F * x[i] * x[i]);
  simd::Sigmoid(gate, gate, count);
}

Status Gelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 1, 1));
  return Gated(c, NormalGate);
}

Status BiasGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 2, 1));
  RETURN_IF_ERROR(CheckType(c, 1, "bias", DType::kFloat));
  return Gated(c, NormalGate);
}

Status FastGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 2, 1));
  return Gated(c, TanhGate);
}

Status QuickGelu(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 1, 1));
  return Gated(c,
               [alpha = c.op().Float("alpha", 1.702F)](const float* x, float* gate, int64_t count) {
                 for (int64_t i = 0; i < count; ++i) gate[i] = alpha * x[i];
                 simd::Sigmoid(gate, gate, count);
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
