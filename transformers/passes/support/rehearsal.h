// Infers what follows an If as though one branch were certain, without touching the graph.
#pragma once

#include <cstdint>

#include "transformers/rewriter.h"

namespace tenon::core {

// From best to worst.
enum class Prospect : uint8_t {
  kClear,    // nothing nearby fails that did not before
  kClouded,  // something does, but need not run
  kDoomed,   // no run that takes the branch succeeds
};

// Looks at a bounded number of the nodes after the If that holds `branch`.
Prospect Rehearse(const Graph& branch, const Rewriter& rewriter);

}  // namespace tenon::core
