// The pipeline, with its rewrites' values checked by running kernels.
#pragma once

#include "transformers/pipeline/pipeline.h"

namespace tenon::core {

// For each rewrite it tries these in turn:
//  1. A proof; see AreProvablyEqual.
//  2. The verdict on an earlier rewrite of the same form.
//  3. A test of the region alone. If that differs, again with the nodes that the transformer read.
//  4. If it still differs, a search for an input of the model that shows it.
// Where it moves a node that may fail out of a subgraph, the whole model is run before and after.
// It must see the model before any rewrite, and the arguments must outlive it.
std::unique_ptr<ValueChecker> MakeValueChecker(const Inference& inference,
                                               const PipelineOptions& options);

// RunPipeline with such a checker.
StatusOr<PipelineReport> RunCheckedPipeline(Model& model, Inference& inference,
                                            const PipelineOptions& options);

}  // namespace tenon::core
