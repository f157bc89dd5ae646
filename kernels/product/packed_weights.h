// The right operands of products and convolutions, prepared for the arithmetic that suits them.
#pragma once

#include "kernels/base/kernel.h"
#include "kernels/product/gemm.h"

namespace tenon::core {

// Floats, or 8-bit integers that count from a zero point. The weights of a matrix may be float16.
struct MatMulOperand {
  // Checks that the zero point fits `count` rows, columns or filters.
  Status CheckZero(int64_t count) const;
  // Of row, column or filter `i`.
  int ZeroAt(int64_t i) const;
  bool is_float() const { return IsFloat(values.dtype()); }
  bool is_signed() const { return values.dtype() == DType::kInt8; }
  // An int8 is the uint8 that is 128 more, with the top bit flipped.
  int sign() const { return is_signed() ? 128 : 0; }
  // Copies `count` elements from `first` on, each as such a uint8.
  void CopyUnsigned(int64_t first, int64_t count, std::byte* to) const;

  Tensor values;
  Tensor zero;  // one element, or one for each, or none
};

// Where the weights of one product lie in their tensor. A column is summed tap by tap, and a tap
// channel by channel. A matrix has one tap, and a channel for each row.
struct WeightLayout {
  static WeightLayout OfMatrix(int64_t rows, int64_t columns, bool transposed) {
    return {columns, transposed ? rows : 1, rows, transposed ? 1 : columns};
  }

  int64_t columns;
  int64_t column_stride;
  int64_t channels;
  int64_t channel_stride;
  int64_t taps = 1;              // they are adjacent
  int64_t taps_per_segment = 1;  // of the left operand
  int64_t offset = 0;
  int64_t first_zero = 0;  // the zero point of the first column
};

// Integers use kInt8 if the weights, less their zero points, fit in int8, and few of them need
// corrections.
simd::Arithmetic ArithmeticFor(const MatMulOperand& w);

// The cells in one segment of the left operand. Weights of 0 fill up the last one.
int64_t SegmentLength(const WeightLayout& layout, simd::Arithmetic arithmetic);

PackedRight Pack(const MatMulOperand& w, const WeightLayout& layout, simd::Arithmetic arithmetic,
                 PackedRight::Lifetime lifetime);
inline PackedRight Pack(const MatMulOperand& w, const WeightLayout& layout,
                        PackedRight::Lifetime lifetime) {
  return Pack(w, layout, ArithmeticFor(w), lifetime);
}

// A node's constant inputs `w` and `zero`, if they are floats of up to 32 bits or 8-bit integers,
// and `w` is not empty. `zero` may be omitted, or -1.
std::optional<MatMulOperand> ConstantWeights(const ConstantInputs& inputs, int w, int zero);
// The same weights, in float if they are of a narrower floating-point type.
MatMulOperand Widened(const MatMulOperand& w);

// Packs the right operand of a MatMul or a Gemm, which is input `w` with its zero point at `zero`.
std::optional<Preparation> PrepareMatrixAt(int w, int zero, const Op& op,
                                           const ConstantInputs& inputs);
template <int kW, int kZero = -1>
std::optional<Preparation> PrepareMatrix(const Op& op, const ConstantInputs& inputs) {
  return PrepareMatrixAt(kW, kZero, op, inputs);
}

// The keys of its Preparation. In the second, each row of the weights is a column of the product.
inline constexpr std::string_view kMatrix = "matrix";
inline constexpr std::string_view kTransposedMatrix = "transposed matrix";

// What PrepareMatrix made, or else `w` made ready for this one product with so many rows.
PackedRight PackedMatrix(const KernelContext& c, const MatMulOperand& w, const WeightLayout& layout,
                         int64_t left_rows);

// Fills `y`, of any floating-point type, with these columns. A negative index gives zeros.
Status ReadColumns(const PackedRight& b, absl::Span<const int64_t> indices, Tensor& y,
                   ThreadPool& pool);

// y = a * b over the last axis of `a`. Integers may have a zero point for each row.
void MultiplyRows(const MatMulOperand& a, const PackedRight& b, const simd::Epilogue& y,
                  ThreadPool& pool);

}  // namespace tenon::core
