// Checks a run's inputs against the model before anything runs.
#pragma once

#include "graph/onnx/model_io.h"
#include "inference/constraints/constraints.h"
#include "runtime/execution/run_options.h"
#include "runtime/execution/symbol_sizes.h"

namespace tenon::core {

struct BoundInputs {
  DatumList data;  // in the graph's order, with defaults filled in
  SymbolSizes sizes;
  // False if they break a guess, give one dim name two sizes, or have a [1] for a scalar.
  bool facts_hold = true;
  // "the dim 'n' is 2 in the input 'a' and 3 in 'b'", or empty.
  std::string conflict;
};

// Fails on a missing or unknown name, on a wrong type, rank or size, and on a broken requirement,
// limit or assumption of the user's.
StatusOr<BoundInputs> BindInputs(absl::Span<const NamedDatum> inputs, const Graph& graph,
                                 const Constraints& constraints);

}  // namespace tenon::core
