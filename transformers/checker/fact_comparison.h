// Judges whether one value can stand for another, from their facts.
#pragma once

#include <optional>

#include "transformers/checker/violation.h"
#include "transformers/checker/witness.h"

namespace tenon::core {

// Nothing if the new fact is the same, says more, or no witness separates the two. "Inference still
// succeeds" would be too weak a test: `n` broadcasts with `n - 1` for a small `n`.
std::optional<Violation> CompareFacts(const Fact& was, const Fact& became, const Graph& scope,
                                      const Requirements& requirements);

}  // namespace tenon::core
