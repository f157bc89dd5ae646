// Whether models compute the same.
#pragma once

#include <string>
#include <vector>

#include "runtime/checking/compare_values.h"
#include "runtime/checking/input_search.h"
#include "runtime/checking/subject.h"

namespace tenon::core {

struct ComparisonOptions {
  // Above this relative tolerance a model is taken for an approximation, and gets no extreme data.
  static constexpr double kDefaultTolerance = 1e-3;

  Tolerance tolerance = Tolerance::ForModels(1e-5);
  // Real inputs, which come first. One that is missing from a set is drawn.
  std::vector<std::vector<NamedDatum>> given;
  // For the random inputs; see InputSearch.
  size_t max_runs = SIZE_MAX;
  bool extreme = true;
  std::vector<TestCase> only;
  // The inputs meet this one's constraints, if not the reference's own.
  const Inference* constrained_by = nullptr;
};

struct Agreement {
  std::vector<std::string> tried;  // the inputs' shapes, for each run in which they agreed
  // With the inputs, and the first tensor that diverges. Empty if there is none.
  std::string mismatch;
  std::vector<NamedDatum> counterexample;
};

// Runs the models on the inputs of an InputSearch, and matches their outputs by name. Random
// operators get the same draws, matched by their outputs' names or else in order. Fails with
// kFailedPrecondition if no run tested anything, with kInternal if facts prove false, and otherwise
// if the reference refuses a given input.
StatusOr<Agreement> CompareModels(const Runnable& reference, absl::Span<const Runnable> others,
                                  const ComparisonOptions& options = {});

}  // namespace tenon::core
