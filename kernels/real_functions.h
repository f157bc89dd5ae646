// Turns a function of real numbers into a kernel, with no copy of the loop for each element type.
#pragma once

#include "absl/functional/function_ref.h"
#include "kernels/kernel.h"

namespace tenon::core {

// y = f(x), computed in doubles and converted back to the type of x.
Status MapInDoubles(KernelContext& c, absl::FunctionRef<double(double)> f);

// The same, except that floats go through vector code.
Status MapVectorized(KernelContext& c,
                     absl::FunctionRef<void(const float* x, float* y, int64_t count)> floats,
                     absl::FunctionRef<double(double)> f);

}  // namespace tenon::core
