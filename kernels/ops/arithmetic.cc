#include <cmath>
#include <functional>
#include <limits>

#include "absl/algorithm/container.h"
#include "kernels/base/convert.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/elementwise.h"

namespace tenon::core {
namespace {

template <class F>
Status Arithmetic(KernelContext& c, simd::Operation operation, F f) {
  if (c.input(0).dtype() != DType::kFloat || c.num_inputs() != 2) return Combine<Numbers>(c, f);
  ASSIGN_OR_RETURN(Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, std::move(shape)));
  ZipFloats(operation, c.input(0), c.input(1), y, c.pool());
  return OkStatus();
}

Status Add(KernelContext& c) { return Arithmetic(c, simd::Operation::kAdd, std::plus()); }
Status Sub(KernelContext& c) { return Arithmetic(c, simd::Operation::kSub, std::minus()); }
Status Mul(KernelContext& c) { return Arithmetic(c, simd::Operation::kMul, std::multiplies()); }

// A NaN in either operand is the result.
Status Least(KernelContext& c) {
  return Combine<Numbers>(c, [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; });
}
Status Greatest(KernelContext& c) {
  return Combine<Numbers>(c, [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; });
}

Status Mean(KernelContext& c) {
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(0).dtype(), shape));
  CopyBroadcast(c.input(0), y, c.pool());
  return Dispatch(Floats(), y.dtype(), [&]<class T>() {
    for (int i = 1; i < c.num_inputs(); ++i) Zip<T, T, T>(y, c.input(i), y, c.pool(), std::plus());
    for (T& sum : absl::MakeSpan(y.mutable_data<T>(), y.size()))
      sum /= static_cast<T>(c.num_inputs());
    return OkStatus();
  });
}

Status CheckDivisor(const KernelContext& c) {
  if (IsInteger(c.input(1).dtype()) && c.input(0).size() > 0 &&
      absl::c_linear_search(c.input(1).ToInts(), 0)) {
    return Invalid("integer division by zero");
  }
  return OkStatus();
}

Status Div(KernelContext& c) {
  RETURN_IF_ERROR(CheckDivisor(c));
  return Arithmetic(c, simd::Operation::kDiv, []<class T>(T a, T b) -> T {
    // The smallest integer over -1 would trap.
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b == -1) return -a;
    }
    return a / b;
  });
}

// With the sign of `a`.
template <class T>
T Remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
  }
}

Status CheckModulo(KernelContext& c) {
  if (c.op().Flag("fmod") || !IsFloat(c.input(0).dtype()) || c.op().opset() >= 28)
    return OkStatus();
  return Invalid("fmod must be 1 for floats before opset 28");
}

Status Modulo(KernelContext& c) {
  RETURN_IF_ERROR(CheckModulo(c));
  RETURN_IF_ERROR(CheckDivisor(c));
  const bool follows_divisor = !c.op().Flag("fmod");
  return Combine<Numbers>(c, [=]<class T>(T a, T b) -> T {
    const T rest = Remainder(a, b);
    if (follows_divisor && rest == 0) return b < 0 ? -T{0} : T{0};
    return follows_divisor && (rest > 0) != (b > 0) ? rest + b : rest;
  });
}

template <class T>
T Power(T base, double exponent) {
  if constexpr (std::is_integral_v<T>) {
    // A result that the type cannot hold is its least value, as in a Cast.
    constexpr T kLeast = std::numeric_limits<T>::min();
    const double real = std::pow(static_cast<double>(base), exponent);
    if (!(std::abs(real) < -static_cast<double>(kLeast))) return kLeast;
    if (exponent < 0 || exponent >= 64 || exponent != std::floor(exponent))
      return static_cast<T>(real);
    T exact = 1;
    for (int i = 0; i < static_cast<int>(exponent); ++i) exact *= base;
    return exact;
  } else {
    return static_cast<T>(std::pow(base, exponent));
  }
}

Status Pow(KernelContext& c) {
  const Tensor& base = c.input(0);
  ASSIGN_OR_RETURN(Tensor exponent, Temporary(DType::kDouble, c.input(1).shape()));
  RETURN_IF_ERROR(ConvertInto(c.input(1), exponent));
  if (exponent.size() == 1 && exponent.rank() <= base.rank()) {
    if (*exponent.data<double>() == 2) return Map<WideNumbers>(c, [](auto x) { return x * x; });
    if (*exponent.data<double>() == 3) return Map<WideNumbers>(c, [](auto x) { return x * x * x; });
  }
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, base.dtype(), shape));
  return Dispatch(Types<float, double, int32_t, int64_t>(), base.dtype(), [&]<class T>() {
    Zip<T, double, T>(base, exponent, y, c.pool(), Power<T>);
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"Add Sum", 1, Add}, {"Div", 1, Div},   {"Max", 1, Greatest},
    {"Mean", 1, Mean},   {"Min", 1, Least}, Kernel{"Mod", 1, Modulo}.Checking(CheckModulo),
    {"Mul", 1, Mul},     {"Pow", 1, Pow},   {"Sub", 1, Sub},
};

}  // namespace

absl::Span<const Kernel> ArithmeticKernels() { return kKernels; }

}  // namespace tenon::core
