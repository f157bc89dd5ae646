// Exact products of 8-bit integers.
#pragma once

#include "kernels/weights.h"

namespace tenon::core {

// These give (a - a.zero) * (b - b.zero) as a temporary of int32. `b` is the node's input
// `b_input`, and is prepared once if that is a constant. They take the node's attributes as MatMul,
// Conv and Gemm do, but for Gemm's alpha.
StatusOr<Tensor> IntegerMatMul(KernelContext& c, const Factor& a, const Factor& b, int b_input);
StatusOr<Tensor> IntegerConv(KernelContext& c, const Factor& a, const Factor& b, int b_input);
StatusOr<Tensor> IntegerGemm(KernelContext& c, const Factor& a, const Factor& b, int b_input);

}  // namespace tenon::core
