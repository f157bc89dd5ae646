// The element types that C++ has no counterpart for: floats of 8 bits or fewer, and packed
// integers.
#pragma once

#include <array>

#include "graph/base/status.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

inline bool IsTiny(DType dtype) {
  return IsFloat(dtype) ? BitWidth(dtype) <= 8 : IsInteger(dtype) && BitWidth(dtype) < 8;
}

// The defaults are those of Cast.
struct TinyRounding {
  enum Direction : uint8_t { kUp, kDown, kNearest };

  // Whether an 8-bit float that is out of range becomes the largest one, or else NaN or infinite.
  bool saturate = true;
  // For float8e8m0. The other types round to the nearest even value.
  Direction direction = kUp;
};

using CodeValues = std::array<float, 256>;
CodeValues ValuesOfCodes(DType dtype);

// As floats, which hold every value of a tiny type.
StatusOr<Tensor> DecodeTiny(const Tensor& from);

// Fills `to` from a tensor of any type. An integer that is out of range keeps its low bits.
Status EncodeTiny(const Tensor& from, const TinyRounding& rounding, Tensor& to);

}  // namespace tenon::core
