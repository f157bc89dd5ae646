// Tells a fault from a precondition. A rewrite that differs on made-up operands may still be right
// for all that can reach it, as dropping the Abs of an Exp is.
#pragma once

#include <optional>
#include <vector>

#include "runtime/checking/region_testing.h"

namespace tenon::core {

// Runs the model as it was, and compares the region's sides on what reaches them, in each branch
// and trip. Gives a violation if they differ in a run that succeeds. `real_inputs` are tried first,
// and then the case in which the region alone differed.
std::optional<Violation> FindCounterexample(const Region& region, const RegionTesting& testing,
                                            const TestCase& suspect,
                                            absl::Span<const std::vector<NamedDatum>> real_inputs);

}  // namespace tenon::core
