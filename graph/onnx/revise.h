// Carries out a Revision on a proto.
#pragma once

#include "graph/onnx/proto.h"
#include "graph/revision.h"

namespace tenon::core {

// For a model that loads as it is, and has the tensors that the revision names.
Status Revise(const Revision& revision, onnx::ModelProto& proto);

}  // namespace tenon::core
