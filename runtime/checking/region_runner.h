// Runs both sides of a region on the same operands, and compares them.
#pragma once

#include "runtime/checking/compare_values.h"
#include "transformers/checker/values/shrinking.h"

namespace tenon::core {

// `operands` are in the order of Region::operands. Fails if the old side does, or if the new one
// needs a kernel that tenon lacks or more memory than a test may take.
StatusOr<Comparison> CompareSides(const Region& region, absl::Span<const Datum> operands,
                                  const Shrinking& shrinking, const Tolerance& tolerance);

// The cut among `operands`, as the inputs of the sides' models.
std::vector<NamedDatum> NameCut(const Region& region, absl::Span<const Datum> operands);

}  // namespace tenon::core
