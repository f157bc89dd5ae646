// ONNX's text format, .onnxtxt.
#pragma once

#include <string>
#include <string_view>

#include "graph/onnx/proto.h"

namespace tenon::core {

Status ParseText(std::string_view text, onnx::ModelProto& proto);

// Keeps every bit of every number. The format has no place for the doc strings and metadata of
// graphs, nodes and values, nor for sparse tensors. Leaves `proto` without its weights.
StatusOr<std::string> PrintText(onnx::ModelProto& proto);

}  // namespace tenon::core
