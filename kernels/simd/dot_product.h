// A product of floats whose vectors run along the sum. It needs no packing of a right operand that
// lies column by column, and wastes no lanes on one that has few columns.
#pragma once

#include "kernels/simd/tile_product.h"

namespace tenon::core::simd {

// Column j of the right operand starts at b[j * stride], and `place` may be of any size.
void MultiplyDots(const Rows& a, const float* b, int64_t stride, const Sums& place,
                  const Epilogue& y);

}  // namespace tenon::core::simd
