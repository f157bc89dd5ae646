// Builds the IR from protos.
#pragma once

#include <memory>

#include "graph/editor.h"
#include "graph/onnx/external_data.h"
#include "graph/onnx/proto.h"

namespace tenon::core {

// Takes the weights out of `proto`.
StatusOr<std::unique_ptr<Model>> ImportModel(onnx::ModelProto& proto, ExternalReader& external);

// Gives `node` the body of `function` as its callee.
Status ImportCallee(Editor& editor, const Node& node, const onnx::FunctionProto& function);

}  // namespace tenon::core
