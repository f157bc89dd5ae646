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

// Gives whether any of the nodes got its operator's body, which leaves `inference` out of date.
StatusOr<bool> AttachStandardBodies(absl::Span<const Node* const> calls, Model& model,
                                    const Inference& inference);

// For the nodes that transformers have made since. What they relied on stays required and assumed.
Status ExpandNewFunctions(Model& model, Inference& inference);

}  // namespace tenon::core
