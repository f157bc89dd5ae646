// The names of the dims of a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tenon::core {

// "", "?" and "None" name nothing: each such dim is a size of its own.
bool IsAnonymous(const TypeDim& dim);

// By input and axis: the declared name, or for an anonymous dim one that is made up, such as
// "image_dim2". Empty where the size is a number.
std::vector<std::vector<std::string>> NameInputDims(const Graph& graph);

}  // namespace tenon::core
