// Elementwise arithmetic and reductions over rows, in the widest instruction set that the CPU has.
// Strides count elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/tensor/dtype.h"

namespace tenon::core::simd {

enum class Operation : uint8_t { kAdd, kSub, kMul, kDiv };

struct Operand {
  const float* data;
  int64_t row_stride = 0;
  bool is_repeated = false;  // whether one element stands for a whole row
};

// y = a op b. The rows of `y` are dense, and may be an operand's.
void Combine(Operation operation, Operand a, Operand b, float* y, int64_t rows, int64_t columns);

// x = fill, where the flag is `wanted`.
void FillWhere(const bool* flags, bool wanted, float fill, float* x, int64_t count);

// y = the sum of the rows of a dense matrix.
void SumRows(const float* x, int64_t rows, int64_t columns, float* y);

// y = the sum of weights[k] * rows[k].
void BlendRows(const float* const* rows, const float* weights, int64_t count, int64_t columns,
               float* y);

// A rectangle of pixels whose channels come last.
struct Pixels {
  const std::byte* data;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  int64_t column_stride;
  int64_t channels;
};

// The largest of each channel of floats, int8 or uint8, where a NaN does not count. It is repeated
// for `outputs` rectangles that start `step` apart.
void MaxOfPixels(DType dtype, const Pixels& x, int64_t outputs, int64_t step, std::byte* y);

}  // namespace tenon::core::simd
