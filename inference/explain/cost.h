// What it takes to run a model, as formulas of its inputs' dims.
#pragma once

#include <string>
#include <vector>

#include "inference/engine/inference.h"

namespace tenon::core {

// The fields are described in the API's ModelInfo.
struct Cost {
  struct Layer {
    const Node* node;
    TypeDim flops;
    double share;
    int64_t parameters;
  };

  int64_t parameters = 0;
  TypeDim flops;
  TypeDim peak_bytes;
  std::vector<Layer> layers;
  std::vector<const Node*> uncounted;
};

Cost EstimateCost(const Inference& inference);

}  // namespace tenon::core
