// Gives a model's inputs other dims than the numbers that it was exported with.
#pragma once

#include "runtime/conversion/warn.h"
#include "runtime/session.h"

namespace tenon::core {

// Whether the overrides put something else where an input has a number.
bool ChangesFixedDims(const InputOverrides& overrides, const Model& model);

// Applies the options' overrides, and repairs the sizes that are baked into the model. Where a
// number has become a name and that cannot be done, it fails and names the node.
Status ResizeInputs(Model& model, const SessionOptions& options, Warn warn);

}  // namespace tenon::core
