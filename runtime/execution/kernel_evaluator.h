// Evaluates operators for inference and for transformers.
#pragma once

#include "inference/facts/evaluator.h"

namespace tenon::core {

// Runs the executor's own kernels on the calling thread, so a folded value is the one that a run
// would have computed. It has no state, and lives for ever.
const Evaluator& KernelEvaluator();

// Unlike that, it also gives a result that is rounded, or on which runtimes disagree.
StatusOr<std::vector<Tensor>> RunOperator(const Op& op, absl::Span<const Tensor> inputs,
                                          int num_outputs);

}  // namespace tenon::core
