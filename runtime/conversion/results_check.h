// Runs a whole model before and after a conversion.
#pragma once

#include "runtime/checking/compare_models.h"
#include "runtime/conversion/model_copy.h"
#include "runtime/conversion/warn.h"

namespace tenon::core {

inline bool ChecksValues(Check check) { return check != Check::kOff && check != Check::kShapes; }

struct ResultsCheck {
  std::vector<std::vector<NamedDatum>> real_inputs;
  double declared_tolerance = 0;
  const Inference* constrained_by = nullptr;  // as for CompareModels
};

// Fails if they differ, and warns if the original cannot be run.
Status RequireSameResults(const StatusOr<ModelCopy>& original, const Inference& converted,
                          const ResultsCheck& check, Warn warn);

}  // namespace tenon::core
