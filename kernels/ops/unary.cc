#include <cmath>

#include "kernels/convert.h"
#include "kernels/elementwise.h"
#include "kernels/kernel.h"
#include "kernels/simd/math.h"

namespace tenon {
namespace {

// Floats go through vector code, and doubles through `f`.
template <class F>
Status MapVectorized(KernelContext& c, void (*floats)(const float*, float*, int64_t), F f) {
  if (c.input(0).dtype() != DType::kFloat) return Map<Types<double>>(c, f);
  return MapRows(c, DType::kFloat, [&](const void* x, void* y, int64_t count) {
    floats(static_cast<const float*>(x), static_cast<float*>(y), count);
  });
}

Status Abs(KernelContext& c) {
  return Map<Numbers>(c, []<class T>(T x) {
    if constexpr (std::is_floating_point_v<T>) {
      return std::abs(x);
    } else {
      return x > 0 ? x : -x;
    }
  });
}

Status Neg(KernelContext& c) {
  return Map<Signed>(c, [](auto x) { return -x; });
}
Status Not(KernelContext& c) {
  return Map<Types<bool>>(c, [](bool x) { return !x; });
}
Status Relu(KernelContext& c) {
  return Map<Signed>(c, [](auto x) { return x < 0 ? 0 : x; });
}
Status Sqrt(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::sqrt(x); });
}
Status Sin(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::sin(x); });
}
Status Cos(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::cos(x); });
}
Status Exp(KernelContext& c) {
  return MapVectorized(c, simd::Exp, [](double x) { return std::exp(x); });
}
Status Erf(KernelContext& c) {
  return MapVectorized(c, simd::Erf, [](double x) { return std::erf(x); });
}
Status Tanh(KernelContext& c) {
  return MapVectorized(c, simd::Tanh, [](double x) { return std::tanh(x); });
}
Status Sigmoid(KernelContext& c) {
  return MapVectorized(c, simd::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
}

Status Cast(KernelContext& c) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DTypeFromCode(c.op().Int("to", 0)), c.input(0).shape()));
  return ConvertInto(c.input(0), y);
}

constexpr Kernel kKernels[] = {
    {"Abs", 1, Abs},         {"Cast", 1, Cast, Kernel::kRaw},
    {"Cos", 1, Cos},         {"Erf", 1, Erf},
    {"Exp", 1, Exp},         {"Neg", 1, Neg},
    {"Not", 1, Not},         {"Relu", 1, Relu},
    {"Sigmoid", 1, Sigmoid}, {"Sin", 1, Sin},
    {"Sqrt", 1, Sqrt},       {"Tanh", 1, Tanh},
};

}  // namespace

absl::Span<const Kernel> UnaryKernels() { return kKernels; }

}  // namespace tenon
