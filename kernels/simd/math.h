// Float functions over arrays, in the widest instruction set that the CPU has. `y` may be `x`.
#pragma once

#include <cstdint>

namespace tenon::core::simd {

void Exp(const float* x, float* y, int64_t count);
void Erf(const float* x, float* y, int64_t count);
void Gelu(const float* x, float* y, int64_t count);
void TanhGelu(const float* x, float* y, int64_t count);
void Tanh(const float* x, float* y, int64_t count);
void Sigmoid(const float* x, float* y, int64_t count);
// Of each of some adjacent rows.
void Softmax(const float* x, float* y, int64_t columns, int64_t rows = 1);
// The same of one row, but for the division by their sum, which it gives.
float SoftmaxTerms(const float* x, float* y, int64_t count);

float Sum(const float* x, int64_t count);

struct Normalizer {
  const float* gain;
  const float* bias;  // may be null
  float epsilon;
  bool centred;
};
// A row of a layer or RMS normalization. Here `y` may not be `x`.
void Normalize(const float* x, float* y, int64_t count, const Normalizer& how);

}  // namespace tenon::core::simd
