// Moves a model's weights and arithmetic from one float type to another.
//
//   Relu(MatMul(x, w))  ->  Cast<float>(Relu(MatMul(Cast<float16>(x), w as float16)))
//
// The model's inputs and outputs keep their types. A value is cast at most once.
#pragma once

#include "inference/engine/inference.h"

namespace tenon::core {

struct Retyping {
  // Whether the node has the one type anywhere, and can have the other.
  bool Applies(const Node& node, const Inference& inference) const;
  // Converts the nodes that are `wanted`, of those. It leaves `inference` out of date.
  Status Apply(Model& model, const Inference& inference,
               absl::FunctionRef<bool(const Node&)> wanted) const;

  DType from;
  DType to;
};

}  // namespace tenon::core
