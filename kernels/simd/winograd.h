// The transforms of Winograd's convolution F(4 x 4, 3 x 3). It makes a tile of 4 x 4 outputs from
// 6 x 6 inputs with 36 products, where the direct method takes 144.
#pragma once

#include <cstdint>

namespace tenon::core::simd {

inline constexpr int64_t kWinogradOutputs = 4;
inline constexpr int64_t kWinogradInputs = 6;
inline constexpr int64_t kWinogradPoints = kWinogradInputs * kWinogradInputs;

// Elements of the transformed domain. Each point has an array of its own.
struct Points {
  float* data;
  int64_t stride;  // from one point's array to the next
};

// A tile of an image whose channels come last. It may reach into the padding.
struct InputTile {
  const float* image;
  int64_t height;
  int64_t width;
  int64_t pixel_stride;
  int64_t top;
  int64_t left;
};

// Writes `channels` elements for each point, and fills up their last vector.
void TransformInput(const InputTile& tile, int64_t channels, Points to);

// Each of the nine taps has `count` elements, a whole number of vectors, and so has each point.
void TransformFilters(const float* taps, int64_t tap_stride, int64_t count, Points to);

// From `tiles` tiles that lie side by side, of which each has a row of a panel for each point, to
// four lines of pixels that are a panel wide. Only the first `columns` count. Gives the largest
// magnitude, which is not finite if any output is not.
float TransformOutput(Points from, int64_t tiles, int64_t columns, float* lines);

}  // namespace tenon::core::simd
