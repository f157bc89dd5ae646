// The matrices of a recurrent cell, of floats or of 8-bit integers.
#pragma once

#include <vector>

#include "kernels/product/packed_weights.h"

namespace tenon::core {

struct GateWeights {
  // y = x * weights + bias. For integer weights, all of `x` is first quantized to its own range.
  Status Apply(const Tensor& x, const float* bias, float* y, ThreadPool& pool) const;

  PackedRight packed;
  std::vector<float> scales;  // of each column, or none for floats
};

// Of floats [directions, columns, depth], for each direction and each part of so many columns.
std::vector<GateWeights> PackGates(const Tensor& weights, const Ints& parts);

// Of integers [directions, depth, columns], for each direction. That has one scale and one zero
// point, or one for each column.
StatusOr<std::vector<GateWeights>> PackQuantizedGates(const Tensor& weights, const Tensor& scales,
                                                      const Tensor& zeros);

}  // namespace tenon::core
