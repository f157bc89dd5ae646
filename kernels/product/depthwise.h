// Convolution in which each channel has one filter of its own.
#pragma once

#include "kernels/product/packed_weights.h"
#include "kernels/product/window_plan.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {

class DepthwiseFilters {
 public:
  // Whether filters [M, C / group, kernel...] are depthwise, and floats can hold their sums.
  static bool Fit(const MatMulOperand& w, int64_t groups);
  explicit DepthwiseFilters(const MatMulOperand& w);

  // The channels of `x` and `y` come last.
  void Convolve(const WindowPlan& plan, const MatMulOperand& x, const simd::Epilogue& y,
                ThreadPool& pool) const;

  // The lines of all images, each of which runs along the last spatial axis.
  struct Lines {
    absl::FunctionRef<const std::byte*(int64_t)> at;
    const simd::ByteQuantization* quantization = nullptr;  // null for floats
  };
  // Makes only `count` lines of the output, from `first` on, which is where `y` starts.
  void ConvolveLines(const WindowPlan& plan, const Lines& x, int64_t first, int64_t count,
                     const simd::Epilogue& y, ThreadPool& pool) const;

 private:
  int64_t channels_;
  int64_t stride_;  // from tap to tap
  Bytes weights_;
};

}  // namespace tenon::core
