// Keeps rewrites from changing whether an integer is rounded to float16.
//
// A runtime that computes float16 in float skips a Cast to float16 that only arithmetic reads. So
// taking away a Reshape after one changes position 3001 from 3000 to 3001, although every node
// still means what it did.
#pragma once

#include "transformers/rewriting/transaction.h"

namespace tenon::core {

// Whether a rewrite whose edits are finished has taken from such a Cast the last reader that moves
// its elements.
bool SkipsHalfRounding(const Transaction& transaction);

}  // namespace tenon::core
