#include "kernels/math/activation.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/elementwise.h"
#include "kernels/simd/epilogue.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// A NaN passes through, and `high` wins where the bounds cross.
template <class T>
T Clamp(T x, T low, T high) {
  const T raised = x < low ? low : x;
  return raised > high ? high : raised;
}

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

bool HasFloats(const KernelContext& c) { return c.input(0).dtype() == DType::kFloat; }

Status ActivateFloats(KernelContext& c, const Activation& activation) {
  return MapRows(c, DType::kFloat, [&](const void* x, void* y, int64_t count) {
    simd::Activate(activation, static_cast<const float*>(x), static_cast<float*>(y), count);
  });
}

Status Relu(KernelContext& c) {
  if (HasFloats(c)) return ActivateFloats(c, {Activation::kClip, 0, INFINITY});
  return Map<Signed>(c, [](auto x) { return x < 0 ? 0 : x; });
}

Status Sigmoid(KernelContext& c) { return MapVectorized(c, simd::Sigmoid, Logistic); }

// No tensor if the bound is omitted.
StatusOr<Tensor> ClipBound(const KernelContext& c, std::string_view name, int i) {
  Tensor bound = c.Param(name, i);
  if (!bound) return bound;
  if (bound.size() != 1) return Invalid("its ", name, " must be a scalar, not ", ToString(bound));
  return Convert(bound, c.input(0).dtype());
}

Status Clip(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor min, ClipBound(c, "min", 1));
  ASSIGN_OR_RETURN(const Tensor max, ClipBound(c, "max", 2));
  return Dispatch(Numbers(), c.input(0).dtype(), [&]<class T>() {
    const T low = min ? *min.data<T>() : std::numeric_limits<T>::lowest();
    const T high = max ? *max.data<T>() : std::numeric_limits<T>::max();
    if constexpr (std::is_same_v<T, float>) {
      return ActivateFloats(c, {Activation::kClip, low, high});
    } else {
      return Map<Types<T>>(c, [=](T x) { return Clamp(x, low, high); });
    }
  });
}

// Choosing the factor, and not the product, leaves the loop without a branch.
template <class T>
T Leak(T x, T slope) {
  return x * (x < 0 ? slope : 1);
}

Status LeakyRelu(KernelContext& c) {
  const float alpha = c.op().Float("alpha", 0.01F);
  if (HasFloats(c)) return ActivateFloats(c, {Activation::kLeakyRelu, alpha});
  return Map<Types<double>>(c, [=](double x) { return Leak<double>(x, alpha); });
}

Status PRelu(KernelContext& c) {
  return Combine<WideNumbers>(c, [](auto x, auto slope) { return Leak(x, slope); });
}

Status HardSigmoid(KernelContext& c) {
  const float alpha = c.op().Float("alpha", 0.2F);
  const float beta = c.op().Float("beta", 0.5F);
  if (HasFloats(c)) return ActivateFloats(c, {Activation::kHardSigmoid, alpha, beta});
  return Map<Types<double>>(c, [=](double x) { return Clamp<double>(alpha * x + beta, 0, 1); });
}

Status HardSwish(KernelContext& c) {
  if (HasFloats(c)) return ActivateFloats(c, {Activation::kHardSwish, 1.0F / 6, 0.5F});
  return Map<Types<double>>(c, [](double x) { return x * Clamp<double>(x / 6 + 0.5, 0, 1); });
}

StatusOr<int> UsesTanh(const Op& op) { return Choice(op, "approximate", "none", {"none", "tanh"}); }

Status Gelu(KernelContext& c) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  ASSIGN_OR_RETURN(const int uses_tanh, UsesTanh(c.op()));
  if (!uses_tanh)
    return MapVectorized(c, simd::Gelu, [](double x) { return x * std::erfc(-x / sqrt2) / 2; });
  return MapVectorized(c, simd::TanhGelu, [](double x) {
    return x * Logistic(2 * sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x));
  });
}

Status ScalarActivation(KernelContext& c) {
  const Activation activation = Activation::OfOperator(c.op()).value();
  return Map<Floats>(c, [=](auto x) { return ApplyScalar(activation, x); });
}

Status Mish(KernelContext& c) {
  return Map<Floats>(
      c, [](auto x) { return x * std::tanh(ApplyScalar({Activation::kSoftplus, 1, 1}, x)); });
}

Status Swish(KernelContext& c) {
  const float alpha = c.op().Float("alpha", 1);
  const auto floats = [=](const float* x, float* y, int64_t count) {
    for (int64_t i = 0; i < count; ++i) y[i] = alpha * x[i];
    simd::Sigmoid(y, y, count);
    for (int64_t i = 0; i < count; ++i) y[i] *= x[i];
  };
  return MapVectorized(c, floats, [=](double x) { return x * Logistic(alpha * x); });
}

Status Shrink(KernelContext& c) {
  const float bias = c.op().Float("bias", 0);
  const float lambda = c.op().Float("lambd", 0.5F);
  return MapInDoubles(c, [=](double x) {
    return x < -lambda ? x + bias : x > lambda ? x - bias : 0;
  });
}

constexpr Kernel kKernels[] = {
    {"Affine Celu Elu ParametricSoftplus ScaledTanh Selu Softplus Softsign ThresholdedRelu", 1,
     ScalarActivation},
    {"Clip", 1, Clip},
    Kernel{"Gelu", 1, Gelu}.Checking(CheckAttributes<UsesTanh>),
    {"HardSigmoid", 1, HardSigmoid},
    {"HardSwish", 1, HardSwish},
    {"LeakyRelu", 1, LeakyRelu},
    {"Mish", 1, Mish},
    {"PRelu", 1, PRelu},
    {"Relu", 1, Relu},
    {"Shrink", 1, Shrink},
    {"Sigmoid", 1, Sigmoid},
    {"Swish", 1, Swish},
};

}  // namespace

absl::Span<const Kernel> ActivationKernels() { return kKernels; }

}  // namespace tenon::core
