// The first steps of the commands that work on a model without running it.
#pragma once

#include <memory>

#include "runtime/analysis.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace tenon::core::cli {

// Reads the model, applies the options for its inputs, infers it, and warns of stale declarations.
StatusOr<Analysis> Analyze(const Arguments& arguments, ReadOptions options = {});

// The same for a model that is already read.
StatusOr<Analysis> Analyze(std::unique_ptr<Model> model, const Arguments& arguments);

// If the sizes that the options pin break a requirement of the model, an error that says so.
// Otherwise `error`.
Status BlameOverrides(const Status& error, const Arguments& arguments);

// What `overrides` made of the inputs of `from`, for those that the model `to` has as well.
InputOverrides CarryOverrides(const InputOverrides& overrides, const Analysis& from,
                              const Model& to);

// The operators whose counts differ, and the totals.
Rows CompareCensuses(const Census& before, const Census& after);

// Each one's name and fact.
Rows InputRows(const Inference& inference);
Rows OutputRows(const Inference& inference);

// The assumed constraints or the required ones, each with where it comes from.
Rows ConstraintRows(const Constraints& constraints, bool assumed);

// Writes the model to OUT with its shapes, and its assumptions in its metadata.
Status Save(const Analysis& analysis, const Arguments& arguments, bool keep_constant_nodes);

}  // namespace tenon::core::cli
