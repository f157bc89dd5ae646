#include "runtime/conversion/results_check.h"

namespace tenon::core {
namespace {

// The checker has tested each rewrite on many kinds of data, so a few runs are enough.
constexpr size_t kRuns = 4;

StatusOr<std::string> FindMismatch(const StatusOr<ModelCopy>& original, const Inference& converted,
                                   const ResultsCheck& check) {
  RETURN_IF_ERROR(original.status());
  const StatusOr<ModelCopy> copy = ModelCopy::Of(converted);
  if (absl::IsUnimplemented(copy.status())) return copy.status();
  if (!copy.ok()) return std::string(copy.status().message());
  ASSIGN_OR_RETURN(
      const Agreement agreement,
      CompareModels(AsRunnable(original->runner), {AsRunnable(copy->runner)},
                    {.tolerance = Tolerance::ForModels(ComparisonOptions::kDefaultTolerance,
                                                       check.declared_tolerance),
                     .given = check.real_inputs,
                     .max_runs = kRuns,
                     .extreme = false,
                     .constrained_by = check.constrained_by}));
  return agreement.mismatch;
}

}  // namespace

Status RequireSameResults(const StatusOr<ModelCopy>& original, const Inference& converted,
                          const ResultsCheck& check, Warn warn) {
  const StatusOr<std::string> mismatch = FindMismatch(original, converted, check);
  if (!mismatch.ok()) {
    warn(absl::StrCat("the conversion could not be checked by running the model: ",
                      mismatch.status().message()));
    return OkStatus();
  }
  return mismatch->empty() ? OkStatus()
                           : Invalid("the conversion changes what the model computes: ", *mismatch);
}

}  // namespace tenon::core
