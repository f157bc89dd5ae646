#include <cmath>

#include "kernels/base/kernel.h"
#include "kernels/loops/elementwise.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// For functions that few models use.
template <double (*kFunction)(double)>
Status InDoubles(KernelContext& c) {
  return MapInDoubles(c, kFunction);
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
Status Log(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::log(x); });
}
Status Reciprocal(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return 1 / x; });
}
Status Floor(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::floor(x); });
}
Status Ceil(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::ceil(x); });
}
Status Round(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::rint(x); });
}
Status Sign(KernelContext& c) {
  return MapInDoubles(c, [](double x) { return x > 0 ? 1 : x < 0 ? -1 : std::abs(x); });
}
Status IsNan(KernelContext& c) {
  return Map<Floats>(c, [](auto x) { return std::isnan(x); });
}

Status IsInf(KernelContext& c) {
  const bool negative = c.op().Flag("detect_negative", true);
  const bool positive = c.op().Flag("detect_positive", true);
  return Map<Floats>(c, [=](auto x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

constexpr Kernel kKernels[] = {
    {"Abs", 1, Abs},
    {"Acos", 1, InDoubles<std::acos>},
    {"Acosh", 1, InDoubles<std::acosh>},
    {"Asin", 1, InDoubles<std::asin>},
    {"Asinh", 1, InDoubles<std::asinh>},
    {"Atan", 1, InDoubles<std::atan>},
    {"Atanh", 1, InDoubles<std::atanh>},
    {"Ceil", 1, Ceil},
    {"Cos", 1, Cos},
    {"Cosh", 1, InDoubles<std::cosh>},
    {"Erf", 1, Erf},
    {"Exp", 1, Exp},
    {"Expm1", 1, InDoubles<std::expm1>},
    {"Floor", 1, Floor},
    {"IsInf", 1, IsInf},
    {"IsNaN", 1, IsNan},
    {"Log", 1, Log},
    {"Log1p", 1, InDoubles<std::log1p>},
    {"Neg", 1, Neg},
    {"Not", 1, Not},
    {"Reciprocal", 1, Reciprocal},
    {"Round", 1, Round},
    {"Sign", 1, Sign},
    {"Sin", 1, Sin},
    {"Sinh", 1, InDoubles<std::sinh>},
    {"Sqrt", 1, Sqrt},
    {"Tan", 1, InDoubles<std::tan>},
    {"Tanh", 1, Tanh},
};

}  // namespace

absl::Span<const Kernel> UnaryKernels() { return kKernels; }

}  // namespace tenon::core
