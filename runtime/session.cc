#include "runtime/session.h"

#include <mutex>
#include <numeric>

#include "absl/algorithm/container.h"
#include "graph/base/fork.h"
#include "inference/engine/override_inputs.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/checking/subject.h"
#include "runtime/execution/executor.h"
#include "runtime/execution/input_binding.h"
#include "runtime/execution/legalization.h"
#include "runtime/execution/weight_packing.h"
#include "runtime/execution/weight_sharing.h"

namespace tenon::core {
namespace {

using Indices = absl::InlinedVector<int, 64>;

// The indices of the named outputs, or of all if none is named.
StatusOr<Indices> SelectOutputs(const NameIndex& outputs, const std::vector<std::string>& names) {
  Indices indices(names.empty() ? outputs.size() : 0);
  std::iota(indices.begin(), indices.end(), 0);
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(indices.emplace_back(), outputs.Find(name));
  }
  return indices;
}

StatusOr<std::vector<ResultBuffer>> ResolveBuffers(const NameIndex& outputs, const Indices& wanted,
                                                   const std::vector<OutputBuffer>& buffers) {
  std::vector<ResultBuffer> resolved;
  if (buffers.empty()) return resolved;
  std::vector<bool> may_have_one(outputs.size());
  for (const int index : wanted) may_have_one[index] = true;
  for (const auto& [name, memory] : buffers) {
    ASSIGN_OR_RETURN(const int index, outputs.Find(name));
    if (!may_have_one[index])
      return Invalid("the output '", name, "' has two buffers, or has one and is not asked for");
    may_have_one[index] = false;
    resolved.push_back({index, memory, name});
  }
  RETURN_IF_ERROR(CheckBuffers(resolved));
  return resolved;
}

// Whether BindInputs lets inputs pass that break what the model declares.
bool DeclarationsMayFail(const Inference& inference) {
  return std::ranges::any_of(inference.constraints().dims(), &Constraints::InputDim::is_shared) ||
         absl::c_any_of(inference.model().graph().inputs(),
                        [](const Value* input) { return IsScalar(input->declaration()->type); });
}

StatusOr<DatumList> WithNote(StatusOr<DatumList> results, std::string_view note) {
  if (results.ok() || note.empty()) return results;
  return Status(results.status().code(),
                absl::StrCat(results.status().message(), "\n  note: ", note));
}

}  // namespace

// A program, and an executor for each run that has been under way at one time.
class Session::Runner {
 public:
  Runner(StatusOr<Program> program, ThreadPool& pool) : program_(std::move(program)), pool_(pool) {}

  StatusOr<DatumList> Run(BoundInputs inputs, absl::Span<const int> wanted,
                          absl::Span<const ResultBuffer> buffers, const RunOptions& options) {
    RETURN_IF_ERROR(program_.status());
    ASSIGN_OR_RETURN(std::unique_ptr<Executor> executor, Acquire());
    StatusOr<DatumList> results =
        executor->Run(std::move(inputs.data), std::move(inputs.sizes), wanted, buffers, options);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(executor));
    return results;
  }

 private:
  StatusOr<std::unique_ptr<Executor>> Acquire() {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(program_->RestoreWeights());
    if (idle_.empty()) return std::make_unique<Executor>(*program_, pool_);
    std::unique_ptr<Executor> executor = std::move(idle_.back());
    idle_.pop_back();
    return executor;
  }

  StatusOr<Program> program_;
  ThreadPool& pool_;
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<Executor>> idle_;
};

Session::Session() = default;
Session::~Session() = default;

StatusOr<std::unique_ptr<Session>> Session::Create(std::unique_ptr<Model> model,
                                                   const SessionOptions& options) {
  std::unique_ptr<Session> session(new Session);
  session->model_ = std::move(model);
  RETURN_IF_ERROR(session->Prepare(options));
  return session;
}

Status Session::Prepare(const SessionOptions& options) {
  RETURN_IF_ERROR(OverrideInputs(options.overrides, *model_));
  // Once for what only the fallback will keep, and below for what the transformers make.
  if (options.weights) ShareConstants(*model_, *options.weights);
  ASSIGN_OR_RETURN(inference_, Legalize(*model_, options.assumptions));
  pool_ = ThreadPool::For(options.threads);
  std::unique_ptr<Inference> guessed = options.guess ? InferWithGuesses(*inference_) : nullptr;
  const bool facts_may_fail = guessed || DeclarationsMayFail(*inference_);
  StatusOr<Program> fallback = facts_may_fail ? Program::Compile(*inference_, {.use_facts = false})
                                              : Status(Invalid("the facts hold of every input"));
  // The fallback's facts lie in the pool of the inference that it was compiled from.
  general_pool_ = inference_->constraints().pool();
  if (guessed) inference_ = std::move(guessed);
  ASSIGN_OR_RETURN(report_, RunCheckedPipeline(*model_, *inference_, options.pipeline));
  RETURN_IF_ERROR(ExpandNewFunctions(*model_, *inference_));
  if (options.weights) {
    for (const Value* constant : ShareConstants(*model_, *options.weights)) {
      inference_->Forget(*constant);
      inference_->Add(*constant);
    }
  }
  const bool evaluate_shapes = options.evaluate_shapes && options.pipeline.level == Level::kAll;
  ASSIGN_OR_RETURN(Program program,
                   Program::Compile(*inference_, {.evaluate_shapes = evaluate_shapes,
                                                  .check_shapes = options.check_shapes}));
  PackWeights(program, fallback.ok() ? &*fallback : nullptr, *model_, *inference_, options.weights);
  has_seeds_ = program.has_seeds || (fallback.ok() && fallback->has_seeds);
  optimized_ = std::make_unique<Runner>(std::move(program), *pool_);
  unoptimized_ = std::make_unique<Runner>(std::move(fallback), *pool_);

  const Graph& graph = model_->graph();
  for (const Value* input : graph.inputs()) {
    inputs_.push_back({input->name(), input->declaration()->type, input->tensor() != nullptr});
  }
  for (int i = 0; i < graph.num_results(); ++i) {
    outputs_.push_back({graph.notes().outputs[i].name, ToType(inference_->fact(graph.result(i)))});
    output_index_.Add(graph.notes().outputs[i].name);
  }
  return OkStatus();
}

StatusOr<std::vector<NamedDatum>> Session::Run(absl::Span<const NamedDatum> inputs,
                                               const RunOptions& options) const {
  ASSIGN_OR_RETURN(const Indices wanted, SelectOutputs(output_index_, options.outputs));
  ASSIGN_OR_RETURN(const auto buffers, ResolveBuffers(output_index_, wanted, options.buffers));
  ASSIGN_OR_RETURN(BoundInputs bound,
                   BindInputs(inputs, model_->graph(), inference_->constraints()));
  Runner& runner = bound.facts_hold ? *optimized_ : *unoptimized_;
  const std::string conflict = bound.conflict;
  ASSIGN_OR_RETURN(DatumList results,
                   WithNote(runner.Run(std::move(bound), wanted, buffers, options), conflict));
  std::vector<NamedDatum> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    outputs.push_back({outputs_[wanted[i]].name, std::move(results[i])});
  return outputs;
}

Runnable Session::AsRunnable() const {
  const auto run = [this](absl::Span<const NamedDatum> inputs,
                          const RunOptions& options) -> StatusOr<DatumList> {
    ASSIGN_OR_RETURN(std::vector<NamedDatum> named, Run(inputs, options));
    DatumList outputs;
    for (NamedDatum& output : named) outputs.push_back(std::move(output.datum));
    return outputs;
  };
  return {*inference_, run};
}

}  // namespace tenon::core
