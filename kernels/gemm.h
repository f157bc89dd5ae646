// The float matrix product: packing, cache blocking and threading around simd/block_product.h.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "kernels/simd/block_product.h"
#include "kernels/thread_pool.h"

namespace tenon::core {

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

using AlignedFloats = std::unique_ptr<float[], void (*)(float*)>;

// A right operand, laid out for the product.
class PackedRight {
 public:
  explicit PackedRight(const Matrix& b);
  int64_t columns() const { return columns_; }
  // From row `k` and `column` on; `column` starts a panel.
  simd::Panels At(int64_t k, int64_t column) const;

 private:
  int64_t depth_;
  int64_t columns_;
  int64_t width_;
  AlignedFloats data_;
};

// A left operand, laid out for the product.
class PackedLeft {
 public:
  explicit PackedLeft(const Matrix& a);
  int64_t rows() const { return rows_; }
  int64_t depth() const { return depth_; }
  simd::LeftOperand operand() const;

 private:
  int64_t rows_;
  int64_t depth_;
  AlignedFloats data_;
};

// c = a * b, or c += a * b, where c is row-major and dense.
void Multiply(const Matrix& a, const PackedRight& b, float* c, bool accumulate, ThreadPool& pool);

// Rows [k, k + depth) and columns [column, column + columns) of a right operand.
struct Patch {
  int64_t k;
  int64_t depth;
  int64_t column;
  int64_t columns;
};
// Writes a patch as panels whose stride is depth * simd::PanelWidth().
using PatchPacker = absl::FunctionRef<void(const Patch&, float* panels)>;

// c = a * b + bias, for a right operand that is never held whole, as in a convolution. `bias` has
// one value per row, or is null.
void Multiply(const PackedLeft& a, PatchPacker b, int64_t columns, const float* bias, float* c,
              ThreadPool& pool);

}  // namespace tenon::core
