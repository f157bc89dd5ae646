// Builds protos from the IR.
#pragma once

#include "graph/model_io.h"
#include "graph/onnx/external_data.h"
#include "graph/onnx/proto.h"

namespace tenon::core {

// With no `external`, every weight goes into the proto.
Status ExportModel(const Model& model, const WriteOptions& options, ExternalWriter* external,
                   onnx::ModelProto& proto);

}  // namespace tenon::core
