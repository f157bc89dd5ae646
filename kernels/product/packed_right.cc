#include "kernels/product/packed_right.h"

#include <algorithm>
#include <cstring>

#include "graph/operators/size.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

using simd::Arithmetic;
using simd::kCellBytes;

// Up to this many rows on the left, packing takes longer than it saves.
constexpr int64_t kFewRows = 8;

// It is the product of a row of ones and the panel.
void SumQuads(const simd::Panels& panel, int64_t depth, std::byte* sums) {
  const Scratch<std::byte> ones(depth * kCellBytes, std::byte{1});
  static constexpr int64_t kStart[] = {0};
  simd::MultiplyStrip({Arithmetic::kInt8,
                       {ones.data(), kStart, {kStart, depth}},
                       panel,
                       {.kind = simd::Sums::kIntegers, .rows = 1, .columns = simd::PanelWidth()},
                       panel.data},
                      {sums, 0, DType::kInt32});
}

void DecodeColumn(const simd::Compression& format, const std::byte* cell, int64_t row_bytes,
                  int64_t depth, float* to) {
  const auto next_float = [&] {
    return *reinterpret_cast<const float*>(std::exchange(cell, cell + row_bytes));
  };
  const int per_cell = 32 / format.bits;
  for (int64_t first = 0; first < depth; first += format.block_size) {
    const float scale = next_float();
    const float zero = format.has_zeros ? next_float() : format.zero;
    for (int64_t k = first; k < first + format.block_size; k += per_cell, cell += row_bytes) {
      for (int i = 0; i < per_cell && k + i < depth; ++i) {
        const int code = ReadCode(reinterpret_cast<const uint8_t*>(cell), i, format.bits);
        to[k + i] = (static_cast<float>(code) - zero) * scale;
      }
    }
  }
}

}  // namespace

void FillPanel(const Matrix& b, std::byte* panel) {
  const int64_t width = simd::PanelWidth();
  if (b.column_stride == 1)
    return simd::CopyPadded(b.data, b.row_stride, b.rows, b.columns, panel, width);
  if (b.columns < width) std::fill_n(panel, b.rows * width * kCellBytes, std::byte{0});
  simd::Transpose(b.data, b.column_stride, b.columns, b.rows, panel, width);
}

PackedRight::PackedRight(Layout layout, int64_t depth, int64_t columns, const simd::Panels& panels)
    : layout_(layout),
      depth_(depth),
      columns_(columns),
      width_(layout == kColumns ? 1 : simd::PanelWidth()),
      panels_(panels) {}

PackedRight::PackedRight(Arithmetic arithmetic, int64_t depth, int64_t columns, Filler fill,
                         Lifetime lifetime)
    : PackedRight(kPanels, depth, columns, {}) {
  arithmetic_ = arithmetic;
  Fill(depth * kCellBytes, fill, lifetime);
}

PackedRight::PackedRight(const simd::Compression& format, int64_t depth, int64_t columns,
                         Filler fill, Lifetime lifetime)
    : PackedRight(kCompressed, depth, columns, {}) {
  format_ = format;
  Fill(format.ColumnBytes(depth), fill, lifetime);
}

PackedRight::PackedRight(const Matrix& b, Lifetime lifetime)
    : PackedRight(
          Arithmetic::kFloats, b.rows, b.columns,
          [&](int64_t first, int64_t count, std::byte* panel) {
            FillPanel(
                {b.data + first * b.column_stride, b.rows, count, b.row_stride, b.column_stride},
                panel);
          },
          lifetime) {}

void PackedRight::Fill(int64_t column_bytes, Filler fill, Lifetime lifetime) {
  const int64_t padded = CeilDiv(columns_, width_) * width_;
  const auto allocate = lifetime == kKept ? AllocateWeights : Borrow;
  if (arithmetic_ == Arithmetic::kInt8 && depth_ > 0) column_sums_ = allocate(padded, kCellBytes);
  data_ = allocate(padded, column_bytes);
  if (lifetime == kKept) kept_bytes_ = padded * column_bytes;
  panels_ = {data_.get(), width_ * kCellBytes, width_ * column_bytes};
  if (depth_ == 0) return;
  for (int64_t j = 0; j < columns_; j += width_) {
    fill(j, Min(width_, columns_ - j), data_.get() + j * column_bytes);
    if (column_sums_) SumQuads(From(j), depth_, column_sums_.get() + j * kCellBytes);
  }
  // Otherwise AvoidSaturation has yet to change them.
  if (arithmetic_ != Arithmetic::kInt8 || !simd::Int8PairsSaturate()) ShareData();
}

void PackedRight::ShareData() {
  if (kept_bytes_ == 0) return;
  data_ = ShareWeights(data_, kept_bytes_);
  panels_.data = data_.get();
}

void PackedRight::AvoidSaturation(int64_t length, bool joins_cells) {
  joins_cells_ = joins_cells;
  const int64_t vector_bytes = panels_.row_bytes / 2;
  const int64_t vectors = 2 * CeilDiv(columns_, width_);
  for (int64_t v = 0; v < vectors; ++v) {
    auto* w =
        reinterpret_cast<int8_t*>(data_.get()) + v / 2 * panels_.panel_bytes + v % 2 * vector_bytes;
    for (int64_t k = 0; k < depth_; ++k, w += panels_.row_bytes) {
      // Takes out the first `count` weights of each pair that saturates.
      const auto take_out = [&](int count, auto saturates) {
        int found = 0;
        for (int64_t i = 0; i < vector_bytes; i += 2) found |= saturates(i);
        if (found == 0) return;
        if (!corrections_) corrections_ = std::make_shared<simd::Corrections[]>(vectors);
        simd::Correction term{static_cast<int32_t>(k / length), static_cast<int32_t>(k % length)};
        for (int64_t i = 0; i < vector_bytes; i += 2) {
          if (saturates(i)) std::swap_ranges(w + i, w + i + count, term.weights + i);
        }
        corrections_[v].push_back(term);
      };
      take_out(1, [&](int64_t i) { return MaySaturate(w[i], w[i + 1]); });
      if (!joins_cells || k % length % 2 == 0) continue;
      const int8_t* before = w - panels_.row_bytes;
      take_out(2, [&](int64_t i) { return MaySaturate(w[i], w[i + 1], before[i], before[i + 1]); });
    }
  }
  ShareData();
}

PackedRight PackedRight::OfColumns(Bytes data, int64_t depth, int64_t columns) {
  PackedRight packed(kColumns, depth, columns, {data.get(), kCellBytes, depth * kCellBytes});
  packed.data_ = std::move(data);
  return packed;
}

PackedRight PackedRight::ForOneUse(const Matrix& b, int64_t left_rows) {
  const auto* data = reinterpret_cast<const std::byte*>(b.data);
  const int64_t width = simd::PanelWidth();
  if (left_rows <= kFewRows && b.row_stride == 1 && b.rows >= width / 2)
    return {kColumns, b.rows, b.columns, {data, kCellBytes, b.column_stride * kCellBytes}};
  // A panel is read in whole vectors, which are half as wide.
  if (left_rows <= kFewRows && b.column_stride == 1 && b.columns % (width / 2) == 0)
    return {kPanels, b.rows, b.columns, {data, b.row_stride * kCellBytes, width * kCellBytes}};
  return PackedRight(b, kBorrowed);
}

PackedRight PackedRight::FirstColumns(int64_t count) const {
  PackedRight part = *this;
  part.columns_ = count;
  return part;
}

void PackedRight::ReadColumn(int64_t column, float* to) const {
  const std::byte* panel = From(column).data;
  const int64_t lane = column % width_;
  if (layout_ != kCompressed) {
    simd::CopyRows(panel + lane * kCellBytes, panels_.row_bytes, depth_, kCellBytes,
                   reinterpret_cast<std::byte*>(to), kCellBytes);
  } else if (format_.is_halves()) {
    const Scratch<uint16_t> halves(depth_);
    for (int64_t k = 0; k < depth_; ++k)
      halves[k] = reinterpret_cast<const uint16_t*>(panel)[k * width_ + lane];
    simd::Widen(halves.data(), to, depth_);
  } else {
    DecodeColumn(format_, panel + lane * kCellBytes, panels_.row_bytes, depth_, to);
  }
}

}  // namespace tenon::core
