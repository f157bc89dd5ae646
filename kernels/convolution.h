// Convolution of floats or 8-bit integers, over images whose channels come last.
//
// In that layout a window is a few contiguous stretches of the image, so the product reads it in
// place. Only an image that needs padding or widening is copied, a band at a time.
#pragma once

#include "kernels/taps.h"
#include "kernels/weights.h"

namespace tenon::core {

// `x` is [N, spatial..., C], and `w`, from the node's input `w_input`, is [M, C / group,
// kernel...]. `plan` has checked their shapes, and the output is not empty.
Status Convolve(KernelContext& c, const WindowPlan& plan, const Factor& x, const Factor& w,
                int w_input, const simd::Epilogue& y);

// Packs `w`, as the first Convolve would.
void PrepareFilters(KernelContext& c, const Factor& w, int w_input);

// Convolve for an `x` and a `y` whose channels come first. `y` is of floats or of int32.
Status ConvolveChannelsFirst(KernelContext& c, const WindowPlan& plan, const Factor& x,
                             const Factor& w, int w_input, const float* bias, Tensor& y);

}  // namespace tenon::core
