// Brings a model from before opset 7 up to that one. ONNX's version converter lacks many of these
// steps, and loses the channel axis of a PRelu.
#pragma once

#include "graph/onnx/proto.h"

namespace tenon::core {

Status RaiseToFirstOpset(int64_t old, onnx::ModelProto& proto);

}  // namespace tenon::core
