#include "kernels/convert.h"

#include <Eigen/Core>
#include <limits>

#include "kernels/dispatch.h"

namespace tenon {

template <>
inline constexpr DType kDTypeOf<Eigen::half> = DType::kFloat16;
template <>
inline constexpr DType kDTypeOf<Eigen::bfloat16> = DType::kBfloat16;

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
    constexpr auto kLimit = static_cast<From>(uint64_t{1} << 63);
    if (value >= -kLimit && value < kLimit) return static_cast<To>(static_cast<int64_t>(value));
    if (value > 0 && value < 2 * kLimit) return static_cast<To>(static_cast<uint64_t>(value));
    return std::numeric_limits<To>::min();
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

Status ConvertInto(const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) {
    std::copy_n(from.data(), from.byte_size(), to.mutable_data());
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

}  // namespace tenon
