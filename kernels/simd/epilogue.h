// What becomes of a product's sums on their way to its output, while they are in the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/operators/traits.h"
#include "graph/tensor/dtype.h"

namespace tenon::core::simd {

// y = quantize(activation((sums + integer_bias) * scale + bias + residual) * gate), where each part
// may be missing. Biases have an element for each column. The residual and the gate are laid out
// like `y`.
struct Epilogue {
  // The same for the part of the output that starts here.
  Epilogue From(int64_t row, int64_t column) const;
  int64_t element_bytes() const { return dtype == DType::kFloat || dtype == DType::kInt32 ? 4 : 1; }

  void* y;
  int64_t stride;               // from row to row, in elements
  DType dtype = DType::kFloat;  // or int8 or uint8; or int32, to store integer sums as they are
  const int32_t* integer_bias = nullptr;
  const float* column_scales = nullptr;  // if set, they replace `scale`
  float scale = 1;
  const float* bias = nullptr;
  const float* residual = nullptr;  // may be `y`
  Activation activation;
  const float* gate = nullptr;
  float y_scale = 1;
  float y_zero = 0;
};

// The sums for a rectangle of the output, in rows of whole vectors.
struct Sums {
  enum Kind : uint8_t { kFloats, kIntegers, kWholeFloats };

  const std::byte* data;
  Kind kind;
  int64_t stride;  // in elements
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
  // If the left operand's zero point was left in, each sum is too large by that times the sum of
  // its column of the right operand.
  const int32_t* column_sums = nullptr;
  int32_t left_zero = 0;
};

using Finisher = void (*)(const Sums&, const Epilogue&);

// What stores sums of this kind through this epilogue. Look it up once for many tiles.
Finisher FinisherFor(Sums::Kind kind, const Epilogue& epilogue);
inline void Finish(const Sums& sums, const Epilogue& epilogue) {
  FinisherFor(sums.kind, epilogue)(sums, epilogue);
}

// The activation must be vectorized, here as in an epilogue. `y` may be `x`.
void Activate(const Activation& activation, const float* x, float* y, int64_t count);

}  // namespace tenon::core::simd
