// Products of floats and weights that are kept in fewer bits, and are decoded in registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels/simd/tile_product.h"

namespace tenon::core::simd {

// How a panel holds its weights. One of float16 has a row of halves for each term. One of codes is
// a run of blocks. Each block has a row of scales, perhaps a row of zero points, both as floats,
// and then rows of cells, in which a column's consecutive codes lie low bits first. A weight is
// (code - zero) * scale.
struct Compression {
  static Compression Halves() { return {16, 1}; }

  bool is_halves() const { return bits == 16; }
  // The depth, in whole blocks.
  int64_t Padded(int64_t depth) const { return (depth + block_size - 1) / block_size * block_size; }
  int64_t ColumnBytes(int64_t depth) const {
    const int64_t parameters = is_halves() ? 0 : has_zeros ? 2 : 1;
    return Padded(depth) * bits / 8 + Padded(depth) / block_size * parameters * kCellBytes;
  }
  // So many products of integers are summed before they become a float.
  int64_t group_size() const { return std::gcd(block_size, int64_t{32}); }

  int bits;            // 16, 8 or 4
  int64_t block_size;  // of codes, a multiple of 8
  bool has_zeros = false;
  float zero = 0;  // of every block, unless they have their own
};

// Writes a panel of floats. `depth` is in whole blocks, here and below.
void Expand(const Compression& format, const std::byte* panel, int64_t depth, float* floats);

// With more rows than this, it is quicker to expand a panel first.
inline constexpr int64_t kMaxDecodingRows = 4;

// Dense rows of `depth` floats, times one panel.
void MultiplyDecoding(const float* a, const Compression& format, const std::byte* panel,
                      int64_t depth, const Sums& place, const Epilogue& y);

// Rows of a left operand in int8, with a scale for each block.
struct QuantizedRows {
  struct Group {
    float scale;
    float sum;  // of its codes
  };

  int8_t* codes;  // in the order that suits the format
  Group* groups;
};

bool CanMultiplyQuantized(const Compression& format);
// `count` is a whole number of blocks.
void QuantizeRows(const float* a, int64_t count, const Compression& format, QuantizedRows to);
// Any number of rows, times one panel.
void MultiplyQuantized(QuantizedRows a, const Compression& format, const std::byte* panel,
                       int64_t depth, const Sums& place, const Epilogue& y);

}  // namespace tenon::core::simd
