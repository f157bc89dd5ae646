// The values that a user gives to inputs, to make constants of them.
#pragma once

#include "graph/ir/input_overrides.h"

namespace tenon::core {

// Gives each value its input's element type, if that loses nothing but a float's precision. A
// scalar or a vector also takes the input's shape, and text is read as numbers, true or false.
Status FitValues(const Graph& graph, InputOverrides& overrides);

}  // namespace tenon::core
