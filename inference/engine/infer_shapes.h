// Infers a model for the first time, which settles the constraints on its inputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inference/engine/inference.h"

namespace tenon::core {

struct Assumptions {
  // Conditions over the inputs' dims, such as "seq <= 512" or "height % 32 == 0".
  std::vector<std::string> given;
  // For operators that tenon does not know; see UserSignature.
  std::vector<std::string> signatures;
  // Whether dims that are declared with one name are one size.
  bool share_names = true;
};

// The facts hold for every input that the model runs, within the stated limits and the assumptions
// that are given or recorded. Fails if the model has an error of types, or cannot succeed.
StatusOr<std::unique_ptr<Inference>> InferShapes(const Model& model, const Evaluator& evaluator,
                                                 const Assumptions& assumptions = {});

// The facts under these assumptions too. Null if the model could then not succeed.
std::unique_ptr<Inference> InferAssuming(const Inference& inference,
                                         const std::vector<Constraint>& assumptions);

// Sharper facts, from guessing that what the rules want is so: that a size is not 0, or fits a
// float. They hold only for inputs that meet the guesses. Null if there is nothing to guess.
std::unique_ptr<Inference> InferWithGuesses(const Inference& inference);

}  // namespace tenon::core
