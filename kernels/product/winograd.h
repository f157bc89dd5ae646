// Convolution of floats with 3 x 3 filters, in a quarter of the multiplications.
//
// The filters are transformed as they are needed, from the panels that the direct method reads.
// Keeping them would take four times the memory, and streaming that takes as long as making it.
#pragma once

#include "kernels/product/gemm.h"
#include "kernels/product/window_plan.h"

namespace tenon::core {

// `x` is [N, H, W, C], and `filters` has a row for each channel of each tap.
//
// Gives false if the direct method must be used instead. That is so where it is quicker. It is also
// so where an infinity, a NaN or a huge number has spread to outputs whose windows do not cover it.
bool ConvolveByWinograd(const WindowPlan& plan, const Tensor& x, const PackedRight& filters,
                        const simd::Epilogue& y, ThreadPool& pool);

}  // namespace tenon::core
