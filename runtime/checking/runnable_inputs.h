// Inputs for someone who just wants to see a model run.
#pragma once

#include <vector>

#include "runtime/checking/subject.h"

namespace tenon::core {

// `given`, and after it each other input that has no default. They are the first of an InputSearch
// on which the model runs, unless its outputs are then empty or NaN and a later one's are not.
StatusOr<std::vector<NamedDatum>> FindRunnableInputs(const Runnable& model,
                                                     std::vector<NamedDatum> given);

}  // namespace tenon::core
