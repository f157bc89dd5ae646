// Tests a rewrite's region alone, on made-up operands.
#pragma once

#include <optional>
#include <string>

#include "runtime/checking/compare_values.h"
#include "runtime/checking/test_plan.h"
#include "transformers/checker/value_checker.h"

namespace tenon::core {

struct RegionFinding {
  // If the sides differ: how, and in which case, with the input dims fixed as they were.
  Comparison comparison;
  TestCase test;
  // Why nothing was tested, if nothing was.
  std::string why_not;
};

struct RegionTesting {
  const Graph& scope;
  const Requirements& requirements;
  Effort effort = Effort::kThorough;
  double tolerance = 0;
  // A quick test runs ordinary data, assorted data, and one more kind, which this chooses.
  uint32_t turn = 0;

  // Small sizes are tried first, and only a difference at the true ones counts. A quick test that
  // finds one, or tests nothing, leaves the verdict to a thorough one.
  RegionFinding Run(const Region& region) const;
};

}  // namespace tenon::core
