// Gives a model another opset, or only standard operators.
#pragma once

#include "runtime/conversion/warn.h"
#include "runtime/optimize.h"

namespace tenon::core {

struct OperatorTarget {
  // With 0 it stays, or rises as far as standard operators need to keep weights small.
  int opset = 0;
  bool standard_only = false;
};

// Every transformer that it may run.
std::vector<Transformer> ListConversions();

// Fails, and lists them, if nodes are left that the target does not have. `options` say how
// rewrites are checked and watched.
StatusOr<PipelineReport> ConvertOperators(const OperatorTarget& target, Analysis& analysis,
                                          PipelineOptions options, Warn warn);

// For a change that can be made only to nodes that are in sight.
StatusOr<PipelineReport> InlineFunctions(const Analysis& analysis, PipelineOptions options);

}  // namespace tenon::core
