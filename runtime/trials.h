// Running a part of a model on made-up data, for the numeric check. ModelEvaluator has the
// contracts.
#pragma once

#include <memory>
#include <vector>

#include "graph/model_io.h"
#include "inference/inference.h"

namespace tenon::core {

StatusOr<std::vector<NamedDatum>> MakeUpTrialInputs(const Inference& inference, int draw);
StatusOr<std::vector<NamedDatum>> RunTrial(std::unique_ptr<Model> model,
                                           absl::Span<const NamedDatum> inputs);
Status CompareUpToRounding(const Datum& actual, const Datum& expected,
                           absl::Span<const NamedDatum> operands);

}  // namespace tenon::core
