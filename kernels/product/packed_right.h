// The right operand of a matrix product, laid out for the kernel that will read it.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/compressed_product.h"
#include "kernels/simd/tile_product.h"

namespace tenon::core {

// One of its strides is 1.
struct Matrix {
  // Row-major and dense.
  static Matrix Of(const float* data, int64_t rows, int64_t columns) {
    return {data, rows, columns, columns, 1};
  }
  Matrix Transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

class PackedRight {
 public:
  enum Lifetime : uint8_t { kKept, kBorrowed };
  enum Layout : uint8_t {
    kPanels,      // of cells; see simd/tile_product.h
    kColumns,     // of floats; see simd/dot_product.h
    kCompressed,  // see simd/compressed_product.h
  };
  // Writes the panel that holds `count` columns from `first` on, and zeros after them.
  using Filler = absl::FunctionRef<void(int64_t first, int64_t count, std::byte* panel)>;

  PackedRight(simd::Arithmetic arithmetic, int64_t depth, int64_t columns, Filler fill,
              Lifetime lifetime);
  PackedRight(const simd::Compression& format, int64_t depth, int64_t columns, Filler fill,
              Lifetime lifetime);
  explicit PackedRight(const Matrix& b, Lifetime lifetime = kKept);
  // `data` holds one column after the other.
  static PackedRight OfColumns(Bytes data, int64_t depth, int64_t columns);
  // For a left operand of so many rows. If they are too few to pay for packing, it refers to `b`.
  static PackedRight ForOneUse(const Matrix& b, int64_t left_rows);

  // Of kInt8: moves the weights that could saturate a sum in int16 into corrections. The left
  // operand will have segments of `length` cells. See simd::Strip for `joins_cells`.
  void AvoidSaturation(int64_t length, bool joins_cells);

  PackedRight FirstColumns(int64_t count) const;
  // Writes depth() weights. It must not be of integers that are multiplied as such.
  void ReadColumn(int64_t column, float* to) const;

  Layout layout() const { return layout_; }
  simd::Arithmetic arithmetic() const { return arithmetic_; }
  const simd::Compression& format() const { return format_; }
  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  // As the arithmetic sees it.
  int64_t bytes() const { return depth_ * columns_ * simd::kCellBytes; }
  // `column` starts a panel. With kColumns, a panel is one column.
  simd::Panels From(int64_t column) const {
    return {panels_.data + column / width_ * panels_.panel_bytes, panels_.row_bytes,
            panels_.panel_bytes};
  }
  // Null but for kInt8.
  const int32_t* column_sums() const { return reinterpret_cast<int32_t*>(column_sums_.get()); }
  // Null if there are none.
  const simd::Corrections* corrections() const { return corrections_.get(); }
  bool joins_cells() const { return joins_cells_; }

 private:
  PackedRight(Layout layout, int64_t depth, int64_t columns, const simd::Panels& panels);
  void Fill(int64_t column_bytes, Filler fill, Lifetime lifetime);
  void ShareData();

  Layout layout_;
  simd::Arithmetic arithmetic_ = simd::Arithmetic::kFloats;
  simd::Compression format_{};
  int64_t depth_;
  int64_t columns_;
  int64_t width_;  // of a panel
  simd::Panels panels_;
  Bytes data_;
  int64_t kept_bytes_ = 0;  // of data_, unless it is borrowed
  Bytes column_sums_;
  std::shared_ptr<simd::Corrections[]> corrections_;
  bool joins_cells_ = false;
};

// Whether the products of these weights and any bytes may overflow their sum in int16.
inline bool MaySaturate(int a, int b, int c = 0, int d = 0) {
  return std::abs(a) + std::abs(b) + std::abs(c) + std::abs(d) + std::abs(a + b + c + d) >
         2 * simd::kMaxWeightSum;
}

// For a matrix that is no wider than a panel.
void FillPanel(const Matrix& b, std::byte* panel);

}  // namespace tenon::core
