// The tensors that a model refers to from outside its nodes.
#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "graph/ir/graph.h"

namespace tenon::core {

// Every name in its `training_info`, and in the `quantization_annotation` of any graph. Those
// fields are saved as they were read, so a tensor of such a name has to stay.
absl::flat_hash_set<std::string> ReferencedNames(const Model& model);

bool HasTrainingInfo(const Model& model);

}  // namespace tenon::core
