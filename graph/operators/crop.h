// The experimental operator Crop.
#pragma once

#include "graph/ir/op.h"

namespace tenon::core {

// The output's dims. Its corner is at the row border[1] and the column border[0].
template <class Sizes>
StatusOr<Sizes> CropDims(const Op& op, Sizes dims) {
  const Ints border = op.IntList("border");
  const Ints size = op.IntList("scale");
  if (dims.size() != 4) return Invalid("its input must have rank 4");
  if (border.size() != 4 || (!size.empty() && size.size() != 2) || std::ranges::min(border) < 0 ||
      std::ranges::max(border) > INT32_MAX)
    return Invalid("its border must be 4 sizes, and its scale 2");
  for (const int i : {0, 1})
    dims[2 + i] = size.empty() ? dims[2 + i] - (border[1 - i] + border[3 - i]) : size[i];
  return dims;
}

}  // namespace tenon::core
