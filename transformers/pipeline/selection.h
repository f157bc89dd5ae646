// Which transformers the options ask for.
#pragma once

#include <vector>

#include "transformers/pipeline/pipeline.h"

namespace tenon::core {

struct Selection {
  std::vector<const Transformer*> transformers;
  // The application's come first.
  size_t num_extra = 0;
  // Those from here on lower the graph for the executor, and wait until the others have finished.
  size_t num_portable = 0;
};

// Fails on a name that is no transformer's, and on a root that is no operator.
StatusOr<Selection> Select(const PipelineOptions& options, const Model& model);

}  // namespace tenon::core
