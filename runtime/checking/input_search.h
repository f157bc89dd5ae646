// Finds inputs on which a whole model really runs, and then varies them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/checking/model_runner.h"
#include "runtime/checking/test_plan.h"
#include "transformers/checker/requirements.h"

namespace tenon::core {

// Facts tell only part of what a model needs. The rest is found by trying: ordinary data at small
// sizes and then at large ones, once with each switch on and once with it off. From what has run,
// the search goes through PlanTests, until its budget of work is spent.
class InputSearch {
 public:
  struct Options {
    // These stay as they are, and their sizes bind the others'.
    std::vector<NamedDatum> given;
    // The first size that is tried for each dim.
    int64_t size = 3;
    bool extreme = true;
    // Whether inputs that have a default are drawn too, in some cases.
    bool overrides_defaults = false;
    // It is tried first.
    std::optional<TestCase> suspect;
    size_t max_runs = SIZE_MAX;
    // If there are any, just these are tried.
    std::vector<TestCase> only;
  };

  // Runs the model on the inputs, with options from Limits(). An error means that they are no use,
  // but one of kInternal ends the search, and kFailedPrecondition means that the model ran and
  // gave nothing to compare. `data` describes the elements.
  using Attempt = absl::FunctionRef<Status(const std::vector<NamedDatum>&, std::string_view data)>;

  // `hints` must include the model's.
  InputSearch(const Inference& inference, const Requirements& requirements, const DataHints& hints,
              Options options);

  // Fails if no attempt succeeds.
  Status Run(Attempt attempt);
  void Stop() { is_stopped_ = true; }
  // For one run in an attempt. `slack` is for a run that must not stop where the first did not.
  RunOptions Limits(int64_t slack = 1);

  // The inputs of one case, whether or not the model runs on them.
  StatusOr<std::vector<NamedDatum>> Draw(const TestCase& test);

 private:
  void AddGivenSizes(const Value& input, const Tensor& tensor);
  void AddNamedRelations();
  std::optional<Sample> Solve(SizePreference sizes) const;
  double CountElements(absl::Span<const Value* const> values, const Sample& sample) const;
  double CountElements(const Sample& sample) const;

  bool Try(const TestCase& test, Attempt attempt);
  std::optional<TestCase> FindOrdinary(DataKind kind, Attempt attempt);
  void Explore(Attempt attempt);
  void SeekRareResult(Attempt attempt);
  bool is_over() const;

  const Inference& inference_;
  const DataHints& hints_;
  const Options options_;
  std::vector<Dim> dims_;
  Symbols batches_;  // the first dims of inputs that have more
  Sample given_sizes_;
  std::vector<Condition> conditions_;
  std::vector<Condition> named_;  // those too that a dim's name spells out, as in "past + seq"
  Sample latest_sizes_;
  double latest_elements_ = 0;
  WorkMeter meter_;
  int64_t max_trips_;
  size_t runs_ = 0;
  int empty_runs_ = 0;
  bool is_stopped_ = false;
  Status failure_;
};

// Apart from those that have a default.
bool GivesEveryInput(const std::vector<NamedDatum>& inputs, const Graph& graph);

// "x: float[2, 3], n: int64[]"
std::string DescribeShapes(absl::Span<const NamedDatum> inputs);

}  // namespace tenon::core
