// Lets Reshapes follow a dim that is no batch, such as a sequence's length or an image's height.
//
//   Reshape(x: [1, S, 768], [1, 128, 12, 64])  ->  Reshape(x, [1, -1, 12, 64]), if S was 128
#pragma once

#include "transformers/conversion/freed_dims.h"

namespace tenon::core {

// Fails at the first node that still works only at the old sizes.
Status RepairSizes(const FreedDims& freed, Transaction& transaction);

}  // namespace tenon::core
