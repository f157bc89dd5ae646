// Looks for sizes at which two expressions differ.
#pragma once

#include <optional>

#include "transformers/checker/requirements.h"

namespace tenon::core {

// A sample at which `a` and `b` differ, and at which the original model could have run `scope`.
//
// The two are piecewise linear, so they can part only at a breakpoint. For each symbol this solves
// for those, and goes through one period of the divisions. It also tries small, equal and large
// sizes for all symbols at once.
std::optional<Sample> Separate(const Dim& a, const Dim& b, const Graph& scope,
                               const Requirements& requirements);

}  // namespace tenon::core
