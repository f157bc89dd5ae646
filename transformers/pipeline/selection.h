// Which transformers the options ask for.
#pragma once

#include <vector>

#include "transformers/pipeline/pipeline.h"

namespace tenon::core {

struct Selection {
  std::vector<const Transformer*> transformers;
  // The application's come first.
  size_t num_extra = 0;
  // Which of them take turns together. Each stage waits until the one before has finished: the
  // portable ones, then the application's last ones, and then with the executor's lowerings.
  std::vector<std::vector<size_t>> stages;
};

// Fails on a name that is no transformer's, and on a root that is no operator.
StatusOr<Selection> Select(const PipelineOptions& options, const Model& model);

}  // namespace tenon::core
