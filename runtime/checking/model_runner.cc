#include "runtime/checking/model_runner.h"

#include <numeric>

#include "runtime/execution/executor.h"
#include "runtime/execution/input_binding.h"

namespace tenon::core {
namespace {

// What a node or a trip costs beside its elements.
constexpr int64_t kOverhead = 500;
// Past this many trips, a Loop is ended once the run has done this much work.
constexpr int64_t kFreeTrips = 256;
constexpr int64_t kMaxLoopWork = 2'000'000'000;

}  // namespace

StatusOr<ModelRunner> ModelRunner::Create(std::unique_ptr<Model> model, HalfRounding rounding) {
  ModelRunner runner;
  runner.model_ = std::move(model);
  ASSIGN_OR_RETURN(runner.inference_, Legalize(*runner.model_, {}, rounding));
  ASSIGN_OR_RETURN(runner.program_, Program::Compile(*runner.inference_, {.use_facts = false}));
  return runner;
}

StatusOr<DatumList> ModelRunner::Run(absl::Span<const NamedDatum> inputs,
                                     const RunOptions& options) const {
  ASSIGN_OR_RETURN(BoundInputs bound,
                   BindInputs(inputs, model_->graph(), inference_->constraints()));
  std::vector<int> all(model_->graph().num_results());
  std::iota(all.begin(), all.end(), 0);
  ThreadPool caller_only(1);
  return Executor(program_, caller_only)
      .Run(std::move(bound.data), std::move(bound.sizes), all, {}, options);
}

Runnable AsRunnable(const ModelRunner& runner) {
  return {runner.inference(), std::bind_front(&ModelRunner::Run, &runner)};
}

RunOptions WorkMeter::Start(int64_t max_trips) {
  trips_ = 0;
  RunOptions options;
  options.on_value = [this](const Value& value, const Datum& datum) {
    const auto* tensor = std::get_if<Tensor>(&datum);
    work_ += kOverhead + (tensor ? tensor->size() : 0);
    if (const Value* weight = value.producer()->input(1); weight && weight->is_constant())
      work_ += weight->tensor() ? weight->tensor()->size() : 0;
  };
  options.on_trip = [this, max_trips, start = work_](int64_t /*count*/) {
    work_ += kOverhead;
    ++trips_;
    if (trips_ <= max_trips && (trips_ <= kFreeTrips || work_ - start <= kMaxLoopWork))
      return OkStatus();
    return absl::DeadlineExceededError(absl::StrCat("it was stopped after ", trips_ - 1, " trips"));
  };
  return options;
}

}  // namespace tenon::core
