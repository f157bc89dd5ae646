// Holds each weight once, in the form that its kernels read.
#pragma once

#include "kernels/base/weight_index.h"
#include "runtime/execution/program.h"

namespace tenon::core {

// Prepares the steps of `program`. Where they read a weight only for that, takes its elements out
// of the program and the model. `fallback`, which may be null, gives up those that it would pack
// alike, or can restore. A packed weight that `index` has already is not held again.
void PackWeights(Program& program, Program* fallback, Model& model, Inference& inference,
                 WeightIndex* index);

}  // namespace tenon::core
