// The arithmetic of products and convolutions, at 2 for a multiply-add.
#pragma once

#include "inference/engine/inference.h"

namespace tenon::core {

// 0 for any other operator. Unknown if the operator or a shape that it takes is.
Dim CountFlops(const Node& node, const Inference& inference);

}  // namespace tenon::core
