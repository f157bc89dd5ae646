// The built-in transformers.
#pragma once

#include <vector>

#include "transformers/transformer.h"

namespace tenon::core {

struct Pass {
  Level level;  // the lowest at which it runs
  Transformer transformer;
};

// In the order in which they take turns.
const std::vector<Pass>& BuiltinPasses();

}  // namespace tenon::core
