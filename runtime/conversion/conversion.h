// Optimizes a model and converts it for its target, in the order that serves both.
#pragma once

#include "runtime/conversion/operator_conversion.h"
#include "runtime/conversion/precision_conversion.h"

namespace tenon::core {

struct Target {
  bool is_set() const {
    return operators.opset != 0 || operators.standard_only || precision != DType::kUnknown;
  }

  OperatorTarget operators;
  DType precision = DType::kUnknown;  // or kFloat16 or kFloat
};

struct TargetReport {
  PipelineReport pipeline;
  PrecisionOutcome precision;
};

// Transform, with the conversions before it and after. Without `optimizes` there are only those.
StatusOr<TargetReport> TransformFor(const Target& target, Analysis& analysis,
                                    PipelineOptions options, bool optimizes, Warn warn);

}  // namespace tenon::core
