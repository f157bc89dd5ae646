// Checks a run's inputs against the model before anything runs.
#pragma once

#include <vector>

#include "graph/model_io.h"
#include "inference/constraints.h"
#include "runtime/run_options.h"
#include "runtime/symbol_sizes.h"

namespace tenon::core {

struct BoundInputs {
  DatumList data;  // in the graph's order, with defaults filled in
  SymbolSizes sizes;
  bool meets_assumptions = true;
};

// Fails on a missing or unknown name, a wrong type, rank or size, two sizes for one dim, or a
// broken requirement.
StatusOr<BoundInputs> BindInputs(absl::Span<const NamedDatum> inputs, const Graph& graph,
                                 const Constraints& constraints);

}  // namespace tenon::core
