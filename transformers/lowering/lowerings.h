// The transformers of level `all`, which make operators that only tenon's executor has.
#pragma once

#include <vector>

#include "transformers/transformer.h"

namespace tenon::core {

// In the order in which they take turns.
std::vector<Transformer> Lowerings();

}  // namespace tenon::core
