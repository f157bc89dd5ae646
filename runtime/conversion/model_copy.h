// Runs a model as it is now, while it goes on changing.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "runtime/checking/model_runner.h"

namespace tenon::core {

// It shares the weights.
struct ModelCopy {
  // Changes the copy before it is compiled.
  using Edit = absl::FunctionRef<Status(Model&, const ModelCopy&)>;

  static StatusOr<ModelCopy> Of(const Inference& inference);
  static StatusOr<ModelCopy> Edited(const Inference& inference, Edit edit, HalfRounding rounding);

  // Null for a node that only the copy has.
  const Node* Original(const Node& copy) const;

  ModelRunner runner;
  absl::flat_hash_map<const Node*, const Node*> originals;
};

}  // namespace tenon::core
