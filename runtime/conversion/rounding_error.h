// How far a result in less precision is from the right one.
#pragma once

#include "graph/tensor/tensor.h"

namespace tenon::core {

// Of the finite elements of a tensor of floats. 0 for any other.
double LargestMagnitude(const Tensor& tensor);

// The largest difference, as a share of the largest expected element. An element too large for
// float16 is taken for a mask, and measured against itself alone. Infinite if the shapes differ, or
// if a finite element no longer is.
double RelativeError(const Tensor& expected, const Tensor& actual);

}  // namespace tenon::core
