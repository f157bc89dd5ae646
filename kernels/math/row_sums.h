// Sums of floats along an axis that is not the last.
#pragma once

#include "graph/tensor/tensor.h"
#include "kernels/base/thread_pool.h"

namespace tenon::core {

// From [outer, length, inner] to the elements of [outer, inner]. The mean of nothing is 0.
void SumMiddleAxis(const Tensor& x, bool averages, Tensor& y, ThreadPool& pool);

}  // namespace tenon::core
