// Changes the type or the order of elements, in the widest instruction set that the CPU has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::core::simd {

// How bytes stand for numbers: (byte - zero) * scale.
struct ByteQuantization {
  bool is_signed = false;
  int zero = 0;
  float scale = 1;
};

void Quantize(const float* x, std::byte* y, int64_t count, const ByteQuantization& params);
void Dequantize(const std::byte* x, float* y, int64_t count, const ByteQuantization& params);
// Subtracts the zero point, and leaves the scale out.
void Centre(const std::byte* x, int16_t* y, int64_t count, const ByteQuantization& params);

// Between float16 and float.
void Widen(const void* halves, float* y, int64_t count);
void Narrow(const float* x, void* halves, int64_t count);

// Widens [low, high] to take in each element that is not a NaN.
void Enclose(const float* x, int64_t count, float& low, float& high);

// to[j][i] = from[i][j], for 4-byte elements. Strides count elements.
void Transpose(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
               int64_t to_stride);

// Strides count bytes.
void CopyRows(const std::byte* from, int64_t from_stride, int64_t rows, int64_t bytes,
              std::byte* to, int64_t to_stride);

// Copies rows of 4-byte elements, and fills each up to `to_stride` with zeros.
void CopyPadded(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
                int64_t to_stride);

}  // namespace tenon::core::simd
