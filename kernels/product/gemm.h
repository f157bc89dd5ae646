// The matrix product: cache blocking and threading around the kernels in simd/.
#pragma once

#include <cstdint>

#include "kernels/base/thread_pool.h"
#include "kernels/product/packed_right.h"
#include "kernels/simd/epilogue.h"

namespace tenon::core {

// A left operand that is read where it lies. Its rows start at the points of a grid, taken in
// row-major order, and may overlap, as the windows of a convolution do.
struct Left {
  // `rows` rows of `length` cells, `stride` bytes apart.
  static Left Of(const void* data, int64_t rows, int64_t stride, int64_t length);

  const std::byte* data;
  Shape counts;
  Ints strides;  // in bytes
  simd::Terms terms;
  int zero = 0;  // of kInt8, which has no room to subtract it first
};

// Unless `b` is compressed, `a` may have fewer terms, and then the last rows of `b` are left out.
void Multiply(const Left& a, const PackedRight& b, const simd::Epilogue& y, ThreadPool& pool);
void Multiply(const Matrix& a, const PackedRight& b, const simd::Epilogue& y, ThreadPool& pool);

// The same, but where `b` holds codes, `a` may be rounded to int8 with a scale for each block.
void MultiplyRounded(const Matrix& a, const PackedRight& b, const simd::Epilogue& y,
                     ThreadPool& pool);

}  // namespace tenon::core
