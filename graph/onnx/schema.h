// ONNX's own description of an operator.
#pragma once

#include <string_view>

#include "onnx/defs/schema.h"

namespace tenon::core {

// What OpSchemaRegistry would give, but built on demand: the registry's first use builds every
// version of every operator, which takes longer than loading most models. Null if there is none.
// Thread-safe; a result lives for ever.
const onnx::OpSchema* FindOnnxSchema(std::string_view domain, std::string_view type, int opset);

}  // namespace tenon::core
