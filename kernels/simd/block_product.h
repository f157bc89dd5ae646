// The innermost part of the float matrix product, in the widest instruction set that the CPU has.
#pragma once

#include <cstdint>

namespace tenon::core::simd {

// The product is computed in tiles of kTileRows rows by PanelWidth() columns, held in registers.
inline constexpr int64_t kTileRows = 6;
int64_t PanelWidth();

// Element (i, k) is at data[i / kTileRows * tile_stride + i % kTileRows * row_stride + k * step].
struct LeftOperand {
  const float* data;
  int64_t tile_stride;
  int64_t row_stride;
  int64_t step;
};

// Element (k, j) is at data[j / PanelWidth() * panel_stride + k * PanelWidth() + j % PanelWidth()].
// The last panel is padded with zeros.
struct Panels {
  const float* data;
  int64_t panel_stride;
};

struct Block {
  LeftOperand a;
  Panels b;
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool accumulate;
};

// c = a * b, or c += a * b. The caller picks blocks that fit in the cache.
void MultiplyBlock(const Block& block);

// Copies `depth` rows of `columns` contiguous floats into panels.
void PackPanels(const float* from, int64_t from_stride, int64_t depth, int64_t columns, float* to,
                int64_t panel_stride);

}  // namespace tenon::core::simd
