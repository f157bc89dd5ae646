// Keeps rewrites from changing what a Loop gives when it makes no trip.
//
// A scan output then has the dims that are known as numbers, and 0 for the others. So a rewrite
// that only shows a dim to be a number changes its shape.
#pragma once

#include "transformers/rewriting/transaction.h"

namespace tenon::core {

// For a rewrite whose facts have been propagated.
bool ChangesEmptyScanOutput(const Transaction& transaction);

}  // namespace tenon::core
