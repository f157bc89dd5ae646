// Holds each weight once, in the form that its kernels read.
#pragma once

#include "runtime/program.h"

namespace tenon::core {

// Packs the weights that `program` reads only in packed form, and takes their elements out of it
// and out of the model. `fallback`, which may be null, gives up those that it would pack alike.
void PackWeights(Program& program, Program* fallback, Model& model, Inference& inference);

}  // namespace tenon::core
