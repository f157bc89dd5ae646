// Tells which rewrites are alike, so that twelve equal layers need one test.
#pragma once

#include <cstddef>

#include "transformers/checker/value_checker.h"
#include "transformers/checker/values/region.h"

namespace tenon::core {

// A hash of both sides' operators, attributes, wiring and types, and of each constant that only one
// side reads. So a folded weight has a form of its own, and one that is merely passed on does not
// count.
//
// For a quick test, dims count only by which are equal, which are small and which are odd. For a
// thorough one they count as they are, and so do all small constants.
size_t HashForm(const Region& region, Effort effort);

// The same for a thorough test, but that a float constant counts only by its type and shape, and if
// it is one number, by its sign and by how its magnitude compares with 0, 1 and infinity.
size_t HashFormUpToFloats(const Region& region);

}  // namespace tenon::core
