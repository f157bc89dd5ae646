// Infers a model for the first time, which settles the constraints on its inputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inference/inference.h"

namespace tenon::core {

struct Assumptions {
  // Whether to assume that a size is not 0 where that makes a Reshape's output exact.
  bool not_empty = true;
  // Conditions over the inputs' dims, such as "seq <= 512" or "height % 32 == 0".
  std::vector<std::string> given;
  // For operators that tenon does not know; see OperatorSignature.
  std::vector<std::string> signatures;
};

// Fails if the model has an error of types, or cannot succeed on any input.
StatusOr<std::unique_ptr<Inference>> InferShapes(const Model& model, const Evaluator& evaluator,
                                                 const Assumptions& assumptions = {});

}  // namespace tenon::core
