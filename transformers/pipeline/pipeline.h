// Runs transformers over a model until none has anything left to do.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "transformers/checker/checker.h"
#include "transformers/checker/value_checker.h"
#include "transformers/rewriting/transformer.h"

namespace tenon::core {

struct PipelineOptions {
  Level level = Level::kExtended;
  // If not empty, these run instead of the level's transformers.
  std::vector<std::string> only;
  std::vector<std::string> disabled;
  // The application's own. They run at every level but kDisabled.
  std::vector<Transformer> extra;
  // If not empty, these run instead of all others. The model cannot do without their rewrites, so
  // one stands even if less is known of the new values.
  std::vector<Transformer> conversions;

  Check check = Check::kTouched;
  // Sets of real inputs, on which the whole model is run before and after.
  std::vector<std::vector<NamedDatum>> inputs;
  // Whether a violation is an error. Otherwise it is undone and reported.
  bool fail_on_violation = false;
  // Ends the pipeline once this many rewrites stand, for finding one by bisection.
  int64_t stop_after = INT64_MAX;

  // Called when a transformer has declined, or its rewrite stands. The reason of one that stands
  // says why it is not validated, if it is not.
  std::function<void(const Transformer&, const Node&, const Outcome&)> on_outcome;
  // Called after each rewrite that stands.
  std::function<void(const Inference&)> after_rewrite;
  // Called after each turn in which a transformer rewrote something.
  std::function<void(const Transformer&, const Inference&)> after_turn;
  // Called for each violation, also for one that is an error.
  std::function<void(const Violation&)> on_violation;
  // Called first of all, and when all rewrites have been undone in order to start over.
  std::function<void()> on_start;
  std::function<void()> on_restart;
};

struct PipelineReport {
  std::vector<PassReport> passes;
  std::vector<Violation> violations;
  // These are as in the API's report.
  int64_t validated = 0;
  int64_t not_validated = 0;
  std::vector<Attempt> doubted;
  std::vector<Attempt> stood_down;
  double tolerance = 0;
  bool compared = false;
  std::string not_compared;

  // Adds that of a later pipeline.
  void Append(const PipelineReport& later);
};

// Whether the pipeline would bring this node to the transformer. It holds back one that cannot
// succeed, which has no facts to reason from, and one that is not used, so that what a rewrite has
// left dead is not merged all over again before it is removed.
bool IsCandidate(const Node& node, const Transformer& transformer, const Inference& inference);

// `inference` is that of `model`, and is kept up to date. When a transformer is refuted, its
// earlier rewrites are not trusted either: the pipeline starts over without it. After an error the
// model is as it was. Without `values`, no rewrite is validated and no violation has a reproducer.
StatusOr<PipelineReport> RunPipeline(Model& model, Inference& inference,
                                     const PipelineOptions& options, ValueChecker* values);

}  // namespace tenon::core
