// Which data, at which sizes, a thorough test goes through.
#pragma once

#include <cmath>
#include <vector>

#include "runtime/checking/random_data.h"

namespace tenon::core {

struct TestCase {
  DataStyle data;
  SizePreference sizes;
  // If it would compute more elements than this, it is left out.
  double max_elements = INFINITY;
  bool is_repeat = false;
};

// Each kind of data, at sizes that are even and odd. Then sizes of 1 and 0, for all symbols of
// `dims` and for each alone, the sizes at and past each bound, and long axes. Then more of each
// kind, which is for what is cheap to run. Every case has a seed of its own.
std::vector<TestCase> PlanTests(absl::Span<const Dim> dims, const DataHints& hints, bool extreme);

}  // namespace tenon::core
