// Carries out a Revision on a proto.
#pragma once

#include "graph/onnx/proto.h"
#include "graph/revision.h"

namespace tenon::core {

// The oldest that may import this opset of the default domain.
int64_t LeastIrVersion(int opset);

// For a model that loads as it is, and has the tensors that the revision names.
Status Revise(const Revision& revision, onnx::ModelProto& proto);

}  // namespace tenon::core
