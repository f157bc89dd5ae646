// Turns a function into the graph that one call of it runs.
#pragma once

#include "graph/onnx/proto.h"

namespace tenon::core {

// The graph has an input for each operand that `call` gives, in order and without the omitted
// ones, and a result for each of its outputs. References to attributes are replaced by their
// values.
StatusOr<onnx::GraphProto> BindFunction(const onnx::FunctionProto& function, const Node& call);

}  // namespace tenon::core
