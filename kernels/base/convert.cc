#include "kernels/base/convert.h"

#include <Eigen/Core>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/tiny_types.h"
#include "kernels/simd/conversion.h"

template <>
inline constexpr tenon::DType tenon::kDTypeOf<Eigen::half> = DType::kFloat16;
template <>
inline constexpr tenon::DType tenon::kDTypeOf<Eigen::bfloat16> = DType::kBfloat16;

namespace tenon::core {
namespace {

using Convertible = With<Numbers, bool, Eigen::half, Eigen::bfloat16>;

template <class To, class From>
To ConvertElement(From value) {
  if constexpr (!std::is_arithmetic_v<From>) {
    return ConvertElement<To>(static_cast<float>(value));
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    // ONNX leaves a value out of range undefined; it must not be undefined behaviour here.
    // onnxruntime on x86 converts to int32 first, if that can hold the type.
    if constexpr (sizeof(To) < 4 || std::is_same_v<To, int32_t>) {
      const bool fits = value >= From{-0x1p31} && value < From{0x1p31};
      return static_cast<To>(fits ? static_cast<int32_t>(value) : INT32_MIN);
    }
    constexpr auto kLimit = static_cast<From>(uint64_t{1} << 63);
    if (value >= -kLimit && value < kLimit) return static_cast<To>(static_cast<int64_t>(value));
    if (value > 0 && value < 2 * kLimit) return static_cast<To>(static_cast<uint64_t>(value));
    return std::numeric_limits<To>::min();
  } else {
    return static_cast<To>(value);
  }
}

// Eight digits, as onnxruntime writes.
std::string FormatReal(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "INF" : "-INF";
  return absl::StrFormat("%.8g", value);
}

Status Format(const Tensor& from, Tensor& to) {
  const DType wide = IsFloat(from.dtype())            ? DType::kDouble
                     : from.dtype() == DType::kUint64 ? DType::kUint64
                                                      : DType::kInt64;
  ASSIGN_OR_RETURN(const Tensor numbers, Convert(from, wide));
  std::vector<std::string> texts(from.size());
  for (int64_t i = 0; i < from.size(); ++i) {
    texts[i] = wide == DType::kDouble  ? FormatReal(numbers.data<double>()[i])
               : wide == DType::kInt64 ? absl::StrCat(numbers.data<int64_t>()[i])
                                       : absl::StrCat(numbers.data<uint64_t>()[i]);
  }
  to = Tensor::OfStrings(to.shape(), texts);
  return OkStatus();
}

Status Parse(const Tensor& from, Tensor& to) {
  const bool whole = IsInteger(to.dtype());
  ASSIGN_OR_RETURN(Tensor numbers,
                   Tensor::Allocate(whole ? DType::kInt64 : DType::kDouble, from.shape()));
  for (int64_t i = 0; i < from.size(); ++i) {
    const std::string_view text = from.data<std::string_view>()[i];
    double real = 0;
    if (!absl::SimpleAtod(text, &real)) return Invalid("'", text, "' is not a number");
    if (!whole) {
      numbers.mutable_data<double>()[i] = real;
    } else if (!absl::SimpleAtoi(text, numbers.mutable_data<int64_t>() + i) &&
               !absl::SimpleAtoi(text, numbers.mutable_data<uint64_t>() + i)) {
      numbers.mutable_data<int64_t>()[i] = ConvertElement<int64_t>(real);
    }
  }
  return ConvertInto(numbers, to);
}

}  // namespace

Status ConvertInto(const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) {
    std::copy_n(from.data(), from.byte_size(), to.mutable_data());
    return OkStatus();
  }
  if (from.dtype() == DType::kString) return Parse(from, to);
  if (to.dtype() == DType::kString) return Format(from, to);
  if (IsTiny(to.dtype())) return EncodeTiny(from, {}, to);
  if (IsTiny(from.dtype())) {
    ASSIGN_OR_RETURN(const Tensor floats, DecodeTiny(from));
    return ConvertInto(floats, to);
  }
  if (from.dtype() == DType::kFloat16 && to.dtype() == DType::kFloat) {
    simd::Widen(from.data(), to.mutable_data<float>(), from.size());
    return OkStatus();
  }
  if (from.dtype() == DType::kFloat && to.dtype() == DType::kFloat16) {
    simd::Narrow(from.data<float>(), to.mutable_data(), from.size());
    return OkStatus();
  }
  return Dispatch(Convertible(), from.dtype(), [&]<class From>() {
    return Dispatch(Convertible(), to.dtype(), [&]<class To>() {
      std::transform(from.data<From>(), from.data<From>() + from.size(), to.mutable_data<To>(),
                     ConvertElement<To, From>);
      return OkStatus();
    });
  });
}

StatusOr<Tensor> Convert(const Tensor& from, DType dtype) {
  if (from.dtype() == dtype) return from;
  ASSIGN_OR_RETURN(Tensor to, Tensor::Allocate(dtype, from.shape()));
  RETURN_IF_ERROR(ConvertInto(from, to));
  return to;
}

}  // namespace tenon::core
