#include "kernels/product/block_quantized.h"

#include <cstring>

#include "graph/tensor/packed_bits.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

using simd::kCellBytes;

// Writes `count` columns from `first` on, each as `bytes` of unsigned codes of `bits`.
void CopyColumns(const BlockQuantized& w, int64_t first, int64_t count, int bits, int64_t bytes,
                 uint8_t* to) {
  const BlockedMatrix& m = w.matrix;
  const auto [row_stride, column_stride] = w.code_strides;
  std::memset(to, 0, count * bytes);
  if (m.bits == bits && row_stride == 1 && column_stride * bits % 8 == 0) {
    for (int64_t j = 0; j < count; ++j) {
      std::memcpy(to + j * bytes, w.codes + (first + j) * column_stride * bits / 8,
                  CeilDiv(m.rows * bits, 8));
    }
  } else {
    for (int64_t k = 0; k < m.rows; ++k) {
      for (int64_t j = 0; j < count; ++j)
        WriteCode(ReadCode(w.codes, w.code_strides.At(k, first + j), m.bits), k, bits,
                  to + j * bytes);
    }
  }
  if (!w.is_signed) return;
  const int sign = 1 << (m.bits - 1);
  const auto signs = static_cast<uint8_t>(bits == 8 ? sign : sign * 0x11);
  for (int64_t i = 0; i < count * bytes; ++i) to[i] ^= signs;
}

}  // namespace

PackedRight Pack(const BlockQuantized& w, PackedRight::Lifetime lifetime) {
  const BlockedMatrix& m = w.matrix;
  const float shift = w.is_signed ? static_cast<float>(1 << (m.bits - 1)) : 0;
  // A block that is longer than a column would be mostly padding.
  const simd::Compression format{m.bits > 4 ? 8 : 4,
                                 Min(m.block_size, CeilDiv(Max(m.rows, 1), 8) * 8),
                                 w.zeros != nullptr, w.zero + shift};
  const int64_t width = simd::PanelWidth();
  const int64_t cells = format.block_size * format.bits / 32;  // in a block of a column
  const int64_t column_cells = m.blocks() * cells;
  const auto fill = [&](int64_t first, int64_t count, std::byte* panel) {
    const Scratch<uint8_t> columns(count * column_cells * kCellBytes);
    CopyColumns(w, first, count, format.bits, column_cells * kCellBytes, columns.data());
    const Scratch<float> transposed(column_cells * width);
    FillPanel(
        {reinterpret_cast<const float*>(columns.data()), column_cells, count, 1, column_cells},
        reinterpret_cast<std::byte*>(transposed.data()));
    auto* row = reinterpret_cast<float*>(panel);
    for (int64_t block = 0; block < m.blocks(); ++block) {
      const auto add_row = [&](const float* from, BlockQuantized::Strides strides, float offset) {
        for (int64_t j = 0; j < width; ++j)
          *row++ = j < count ? from[strides.At(block, first + j)] + offset : 0;
      };
      add_row(w.scales, w.scale_strides, -0.0F);
      if (w.zeros) add_row(w.zeros, w.zero_strides, shift);
      std::memcpy(row, &transposed[block * cells * width], cells * width * kCellBytes);
      row += cells * width;
    }
  };
  return {format, m.rows, m.columns, fill, lifetime};
}

std::string KeyOfBlocks(const BlockedMatrix& m) {
  return absl::StrCat(m.rows, " x ", m.columns, " x ", m.bits, " bits by ", m.block_size);
}

}  // namespace tenon::core
