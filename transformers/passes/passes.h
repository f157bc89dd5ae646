// The built-in transformers. Each has a file of its name in this folder.
#pragma once

#include <vector>

#include "transformers/transformer.h"

namespace tenon {

Transformer ConstantFolding();
Transformer DeadCodeElimination();
Transformer IdentityElimination();
Transformer SliceElimination();

struct Pass {
  Level level;  // the lowest at which it runs
  Transformer transformer;
};

// In the order in which they take turns.
const std::vector<Pass>& BuiltinPasses();

}  // namespace tenon
