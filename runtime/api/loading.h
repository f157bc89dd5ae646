// From a source to an inferred model: the first steps of Optimize, InferShapes and Diff.
#pragma once

#include "graph/onnx/model_stats.h"
#include "runtime/api/settings.h"
#include "runtime/optimize.h"

namespace tenon {

struct Loaded {
  core::Analysis analysis;
  ModelStats original;  // before it was cut or converted
};

enum class Purpose : uint8_t {
  kInfer,  // its external weights may be absent
  kCompare,
  kRun,  // or to optimize; the sizes that are baked into it follow its inputs' new shapes
};

// Reads the model, applies the options for its inputs, cuts it, and infers it. Logs what is
// doubtful.
core::StatusOr<Loaded> Load(const Source& source, const Settings& settings, Purpose purpose);

// Converts it for the options' target, and does not optimize it.
core::StatusOr<core::TargetReport> Convert(core::Analysis& analysis, const Settings& settings);

// Infers `model`, whose inputs get the shapes that the options gave to those of `like`.
core::StatusOr<core::Analysis> AnalyzeLike(std::unique_ptr<core::Model> model,
                                           const core::Model& like, const Settings& settings);

}  // namespace tenon
