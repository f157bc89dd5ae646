// Whether two models compute the same.
#pragma once

#include <string>
#include <vector>

#include "runtime/session.h"

namespace tenon::core {

struct Agreement {
  std::vector<std::string> tried;  // the inputs' shapes, for each run
  std::string mismatch;            // in the last run; empty if there was none
  std::string first_divergence;    // the earliest tensor of one name in both whose values differ
};

// Runs both on signed random inputs, at several sizes on which the first succeeds. Outputs are
// matched by name. Fails if there is no such size, or if the first draws random numbers.
StatusOr<Agreement> CompareSessions(const Session& first, const Session& second, double tolerance);

}  // namespace tenon::core
