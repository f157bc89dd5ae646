// Changes that a user asks for in a model's inputs, before anything is inferred.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "graph/base/status.h"
#include "graph/ir/graph.h"

namespace tenon::core {

// Applied in the order of the fields.
struct InputOverrides {
  // Makes a constant of an input. The tensor must fit its declaration.
  std::vector<std::pair<std::string, Tensor>> values;
  // Makes constants of the inputs that have a default.
  bool freeze_initializers = false;
  // Gives an input other dims. Its rank must stay.
  std::vector<std::pair<std::string, std::vector<TypeDim>>> shapes;
  // Gives a named dim a size in every input.
  std::vector<std::pair<std::string, int64_t>> dims;
};

Status ApplyOverrides(const InputOverrides& overrides, Model& model);

}  // namespace tenon::core
