// The most memory that a model's activations take at once, if its nodes run in their order.
#pragma once

#include <vector>

#include "inference/engine/inference.h"

namespace tenon::core {

// Inputs and outputs count. A view takes no memory of its own, and neither does what is computed
// from weights alone.
struct PeakMemory {
  // The peak is the largest of these, each of which is that at some of the sizes tried.
  std::vector<Dim> bytes;
  std::vector<const Node*> uncounted;  // the first to give a tensor of unknown size
};

PeakMemory FindPeakMemory(const Inference& inference);

// One that the symbol's bounds and scale allow.
int64_t SizeNear(int64_t size, const Symbol& symbol);

}  // namespace tenon::core
