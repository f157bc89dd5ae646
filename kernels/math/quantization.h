// Moves between real numbers and the integers that stand for them: real = (q - zero) * scale.
#pragma once

#include "kernels/base/kernel.h"

namespace tenon::core {

// Floats that broadcast to the tensor which they describe.
struct QuantizationParams {
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;

  Tensor scale{DType::kFloat, {}, &kOne, nullptr};
  Tensor zero{DType::kFloat, {}, &kZero, nullptr};
};

// A scale or a zero point as floats that broadcast to `shape`. A vector lies along `axis`, and an
// omitted parameter is 0.
StatusOr<Tensor> AlignParameter(const Tensor& parameter, const Shape& shape, int64_t axis);

// Input `i`, which must be there and hold 8-bit integers.
StatusOr<Tensor> QuantizedInput(const KernelContext& c, int i);
// Input `i`, which must be there and hold real numbers, as floats.
StatusOr<Tensor> RealInput(const KernelContext& c, int i);
// The one scale at input `i`, and the zero point that may follow it.
StatusOr<QuantizationParams> PerTensorParams(const KernelContext& c, int i);

// From any numeric type to floats. `y` has the shape of `x`. Without it, gives a temporary.
Status DequantizeInto(const Tensor& x, const QuantizationParams& params, Tensor& y,
                      ThreadPool& pool);
StatusOr<Tensor> Dequantize(const Tensor& x, const QuantizationParams& params, ThreadPool& pool);

// From floats to integers of 16 bits or fewer, rounding halves to even and saturating.
Status QuantizeInto(const Tensor& x, const QuantizationParams& params, Tensor& y, ThreadPool& pool);

// Makes the first output from floats, on the params at input `i`.
Status OutputQuantized(KernelContext& c, const Tensor& real, int i, DType dtype);

// The params on which uint8 spans both 0 and the floats of `x`.
StatusOr<QuantizationParams> ChooseUint8Params(const Tensor& x);

// Runs the kernel of a standard operator that has one output. No tensor is an omitted input.
StatusOr<Tensor> RunPlain(const Op& op, absl::Span<const Tensor> inputs, ThreadPool& pool);

}  // namespace tenon::core
