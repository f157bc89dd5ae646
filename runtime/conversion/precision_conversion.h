// Converts a model's weights and arithmetic between float and float16.
#pragma once

#include "runtime/conversion/warn.h"
#include "runtime/optimize.h"

namespace tenon::core {

struct PrecisionOutcome {
  std::vector<Attempt> kept;    // the nodes that stay float, each with the reason
  std::optional<double> error;  // see Calibration::MeasureError; nothing if it could not be run
};

// `to` is kFloat16 or kFloat. The model has no calls of functions, and is run on the real inputs
// of `options` or else on random ones.
StatusOr<PrecisionOutcome> ConvertPrecision(DType to, const Analysis& analysis,
                                            const PipelineOptions& options, Warn warn);

}  // namespace tenon::core
