// Convolution in which each channel has one filter of its own.
#pragma once

#include "kernels/product/packed_weights.h"
#include "kernels/product/window_plan.h"

namespace tenon::core {

class DepthwiseFilters {
 public:
  // Whether filters [M, C / group, kernel...] are depthwise, and floats can hold their sums.
  static bool Fit(const MatMulOperand& w, int64_t groups);
  explicit DepthwiseFilters(const MatMulOperand& w);

  // The channels of `x` and `y` come last.
  void Convolve(const WindowPlan& plan, const MatMulOperand& x, const simd::Epilogue& y,
                ThreadPool& pool) const;

 private:
  int64_t stride_;  // from tap to tap
  Bytes weights_;
};

}  // namespace tenon::core
