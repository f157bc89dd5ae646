// A depthwise convolution over one line of an image whose channels come last.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "kernels/simd/conversion.h"
#include "kernels/simd/epilogue.h"

namespace tenon::core::simd {

struct DepthwiseLine {
  // A line of the input that is no padding, and the row of the window that lies on it.
  struct Source {
    const std::byte* pixels;
    const float* weights;  // for each tap, `weight_stride` channels
  };

  absl::Span<const Source> sources;
  const ByteQuantization* quantization;  // null if the pixels are floats; the scale is left out
  int64_t channels;
  int64_t weight_stride;  // a whole number of panels
  int64_t inputs;         // pixels in a line
  int64_t outputs;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t pad;
};

// Makes the rows of `y` from `first_row` on. Each is a pixel.
void ConvolveDepthwise(const DepthwiseLine& line, int64_t first_row, const Epilogue& y);

}  // namespace tenon::core::simd
