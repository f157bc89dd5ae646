// Random graphs with dynamic dims, shape arithmetic and control flow.
#pragma once

#include <string>

#include "runtime/random_inputs.h"

namespace tenon::test {

// In ONNX's text format, for the default opset. It passes inference, and runs on many input sizes,
// though not on all.
std::string RandomGraph(int steps, Random& random);

}  // namespace tenon::test
