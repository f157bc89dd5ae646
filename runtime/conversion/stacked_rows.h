// Whether a model gives, for a batch, the stacked results of its rows.
#pragma once

#include "runtime/checking/model_runner.h"
#include "transformers/conversion/batch_repair.h"

namespace tenon::core {

// Runs `original` three times, and `repaired` once on all those inputs. `places` are those of the
// values of `repaired`. With `equal_rows` the three runs have the same inputs.
//
// Gives an empty string, or else the first node whose results differ. Fails if `original` cannot
// be run.
StatusOr<std::string> CompareWithStackedRows(const ModelRunner& original, const Inference& repaired,
                                             const BatchPlaces& places, bool equal_rows);

}  // namespace tenon::core
