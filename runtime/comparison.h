// Compares the results of runs.
#pragma once

#include "graph/status.h"
#include "graph/tensor.h"

namespace tenon::core {

// They must have one type and shape. Floats may differ by `tolerance` times the largest finite
// expected element, and other elements not at all. The error reads on from a name: "is float[2],
// not...".
Status CompareData(const Datum& actual, const Datum& expected, double tolerance);

}  // namespace tenon::core
