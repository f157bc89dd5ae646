// Brings a model from before opset 7 up to that one.
#pragma once

#include "graph/onnx/proto.h"

namespace tenon::core {

Status RaiseToFirstOpset(onnx::ModelProto& proto);

}  // namespace tenon::core
