// Brings a model into the form that the executor runs.
#pragma once

#include "inference/engine/infer_shapes.h"

namespace tenon::core {

enum class HalfRounding : uint8_t {
  kAsOnnxruntime,  // see PromoteHalfPrecision
  kAfterEveryNode,
};

// Moves float16 arithmetic to float, gives each standard operator that has no kernel its function
// body, and infers the result.
StatusOr<std::unique_ptr<Inference>> Legalize(Model& model, const Assumptions& assumptions,
                                              HalfRounding rounding = HalfRounding::kAsOnnxruntime);

// For the nodes that transformers have made since. What they relied on stays required and assumed.
Status ExpandNewFunctions(Model& model, Inference& inference);

}  // namespace tenon::core
