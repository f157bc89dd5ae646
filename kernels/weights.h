// The right operands of products and convolutions, prepared for the arithmetic that suits them.
#pragma once

#include <vector>

#include "kernels/gemm.h"
#include "kernels/kernel.h"

namespace tenon::core {

// Floats, or 8-bit integers that count from a zero point.
struct Factor {
  // Checks that the zero point fits `count` rows, columns or filters.
  Status CheckZero(int64_t count) const;
  // Of row, column or filter `i`.
  int ZeroAt(int64_t i) const;
  bool is_float() const { return values.dtype() == DType::kFloat; }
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

// Integers are quads if the CPU has them and the weights, less their zero points, fit in int8.
simd::Arithmetic ArithmeticFor(const Factor& w);

// The cells in one segment of the left operand. Weights of 0 fill up the last one.
int64_t SegmentLength(const WeightLayout& layout, simd::Arithmetic arithmetic);

PackedRight Pack(const Factor& w, const WeightLayout& layout, simd::Arithmetic arithmetic,
                 PackedRight::Lifetime lifetime);
inline PackedRight Pack(const Factor& w, const WeightLayout& layout,
                        PackedRight::Lifetime lifetime) {
  return Pack(w, layout, ArithmeticFor(w), lifetime);
}

// Like KernelContext::Derive, for a result that also depends on small `parameters`, which need not
// be constants. `make` returns a StatusOr<T>.
template <class T, class Make>
StatusOr<std::shared_ptr<const T>> DeriveWith(KernelContext& c, int i,
                                              absl::Span<const Tensor> parameters,
                                              const Make& make) {
  struct Entry {
    std::vector<Tensor> parameters;
    StatusOr<T> value;
  };
  const auto make_entry = [&] {
    Entry entry{{}, make()};
    for (const Tensor& p : parameters)
      entry.parameters.push_back(p ? p.Clone().value_or(Tensor()) : p);
    return entry;
  };
  std::shared_ptr<const Entry> entry = c.Derive<Entry>(i, make_entry);
  if (entry->parameters != parameters) entry = std::make_shared<const Entry>(make_entry());
  RETURN_IF_ERROR(entry->value.status());
  return std::shared_ptr<const T>(entry, &*entry->value);
}

// For `w` from the node's input `i`. It is packed only once if that is a constant.
PackedRight PackInput(KernelContext& c, int i, const Factor& w, const WeightLayout& layout);

// y = a * b over the last axis of `a`. Integers may have a zero point for each row.
void MultiplyRows(const Factor& a, const PackedRight& b, const simd::Epilogue& y, ThreadPool& pool);

}  // namespace tenon::core
