// Exact products of 8-bit integers, on the float kernels.
//
// A float holds every integer up to 2^24. So the axis that a product sums over is cut into parts
// whose sums cannot pass that, and the parts' results are added as int32.
#pragma once

#include "kernels/kernel.h"

namespace tenon::core {

struct Factor {
  Tensor values;  // int8 or uint8
  Tensor zero;    // a scalar, one for each row, column or filter, or none
};

// These give (a - a.zero) * (b - b.zero) as int32. `b` is the node's input `b_input`, and is
// prepared once if that is a constant. They take the node's attributes as MatMul, Conv and Gemm do,
// but for Gemm's alpha.
StatusOr<Tensor> IntegerMatMul(KernelContext& c, const Factor& a, const Factor& b, int b_input);
StatusOr<Tensor> IntegerConv(KernelContext& c, const Factor& a, const Factor& b, int b_input);
StatusOr<Tensor> IntegerGemm(KernelContext& c, const Factor& a, const Factor& b, int b_input);

}  // namespace tenon::core
