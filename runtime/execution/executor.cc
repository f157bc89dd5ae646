#include "runtime/execution/executor.h"

#include <malloc.h>

#include <ctime>

#include "absl/strings/str_join.h"
#include "runtime/execution/control_flow.h"
#include "runtime/execution/shape_check.h"

namespace tenon::core {
namespace {

constexpr std::chrono::milliseconds kPollInterval(50);

// Cheap enough to read before each node.
std::chrono::nanoseconds CoarseTime() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// So that a result which is an input is copied, before a buffer overwrites it.
void Borrow(Datum& datum) {
  for (Tensor& tensor : TensorsOf(datum)) {
    if (tensor.owns_data()) tensor = Tensor(tensor.dtype(), tensor.shape(), tensor.data(), nullptr);
  }
}

bool TakesOptionals(const Op& op) {
  return op.name() == "Identity" || op.name().starts_with("Optional") || op.definition();
}

}  // namespace

Executor::Executor(const Program& program, ThreadPool& pool)
    : program_(program), pool_(pool), slots_(program.initial_slots), reservations_(slots_.size()) {}

StatusOr<DatumList> Executor::Run(DatumList inputs, SymbolSizes sizes, absl::Span<const int> wanted,
                                  absl::Span<const ResultBuffer> buffers,
                                  const RunOptions& options) {
  sizes_ = std::move(sizes);
  options_ = &options;
  if (options.cancel_when) next_poll_ = CoarseTime() + kPollInterval;
  const int64_t planned = program_.plan.Lay(sizes_, arena_, reservations_);
  if (!buffers.empty()) {
    for (Datum& input : inputs) Borrow(input);
    ReserveBuffers(program_, inputs, buffers, reservations_);
  }
  const bool partial = !options.outputs.empty();
  const std::vector<bool> needed = partial ? program_.StepsFor(wanted) : std::vector<bool>();
  const Status status = RunSteps(program_.main, std::move(inputs), partial ? &needed : nullptr);
  StatusOr<DatumList> results = status.ok() ? TakeResults(wanted, buffers) : status;
  if (results.ok()) {
    Clear(program_.main.dead);
  } else {
    slots_ = program_.initial_slots;
  }
  for (const ResultBuffer& buffer : buffers) {
    if (const int slot = program_.destinations[buffer.result].slot; slot >= 0)
      reservations_[slot] = {};
  }
  if (history_.ShouldFreeAfter(planned + tensors_.Trim())) FreeKeptMemory();
  return results;
}

void Executor::FreeKeptMemory() {
  arena_ = Tensor();
  tensors_ = TensorPool();  // so the results go straight back to the system too
  pool().ReleaseScratch();
  malloc_trim(0);
}

// A result may lie in an input whose memory is another's buffer, so all are safe before any is
// moved.
StatusOr<DatumList> Executor::TakeResults(absl::Span<const int> wanted,
                                          absl::Span<const ResultBuffer> buffers) {
  std::vector<const ResultBuffer*> buffer_of(buffers.empty() ? 0 : program_.main.results.size());
  for (const ResultBuffer& buffer : buffers) buffer_of[buffer.result] = &buffer;
  DatumList results;
  results.reserve(wanted.size());
  for (const int index : wanted) {
    Datum& result = results.emplace_back(slots_[program_.main.results[index]]);
    const ResultBuffer* buffer = buffers.empty() ? nullptr : buffer_of[index];
    if (buffer) RETURN_IF_ERROR(CheckFits(result, *buffer));
    if (!buffer || std::get<Tensor>(result).data() != buffer->memory.data())
      RETURN_IF_ERROR(Own(result));
  }
  for (size_t i = 0; i < wanted.size() && !buffers.empty(); ++i) {
    if (buffer_of[wanted[i]]) MoveInto(*buffer_of[wanted[i]], results[i]);
  }
  return results;
}

// Copies whatever lies in the arena or in the caller's memory, and so may not outlive its slot.
Status Executor::Own(Datum& datum) {
  for (Tensor& tensor : TensorsOf(datum)) {
    if (tensor.owns_data()) continue;
    if (tensor.dtype() == DType::kString) {
      ASSIGN_OR_RETURN(tensor, tensor.Clone());
      continue;
    }
    ASSIGN_OR_RETURN(Tensor copy, tensors_.Allocate(tensor.dtype(), tensor.shape()));
    std::ranges::copy(tensor.bytes(), copy.mutable_data<char>());
    tensor = std::move(copy);
  }
  return OkStatus();
}

StatusOr<DatumList> Executor::RunBlock(const Block& block, DatumList inputs) {
  RETURN_IF_ERROR(RunSteps(block, std::move(inputs), nullptr));
  DatumList results;
  results.reserve(block.results.size());
  for (size_t i = 0; i < block.results.size(); ++i) {
    Datum& slot = slots_[block.results[i]];
    results.push_back(block.expires[i] ? std::move(slot) : slot);
    // No item of a sequence lies in the arena.
    if (!block.outlasts[i] && !std::holds_alternative<Sequence>(results.back()))
      RETURN_IF_ERROR(Own(results.back()));
  }
  Clear(block.dead);
  return results;
}

Status Executor::RunSteps(const Block& block, DatumList inputs, const std::vector<bool>* needed) {
  RETURN_IF_ERROR(CheckStop());
  for (size_t i = 0; i < inputs.size(); ++i) {
    slots_[block.inputs[i]] = std::move(inputs[i]);
    RETURN_IF_ERROR(Check(block.inputs[i]));
  }
  for (size_t i = 0; i < block.steps.size(); ++i) {
    if (!needed || (*needed)[i]) RETURN_IF_ERROR(RunStep(block.steps[i]));
    Clear(block.steps[i].dead);
  }
  return OkStatus();
}

Status Executor::CheckStop() {
  bool cancelled = options_->stop.stop_requested();
  if (!cancelled && options_->cancel_when && CoarseTime() >= next_poll_) {
    cancelled = options_->cancel_when();
    next_poll_ = CoarseTime() + kPollInterval;
  }
  return cancelled ? absl::CancelledError("the run was cancelled") : OkStatus();
}

void Executor::Clear(const std::vector<int>& slots) {
  for (const int slot : slots) slots_[slot] = Datum();
}

const Datum& Executor::input(const Step& step, size_t i) const {
  static const auto& nothing = *new Datum;
  return i < step.inputs.size() && step.inputs[i] >= 0 ? slots_[step.inputs[i]] : nothing;
}

Status Executor::Blame(const Step& step, const Status& status) const {
  if (status.ok()) return status;
  std::vector<std::string> inputs;
  inputs.reserve(step.inputs.size());
  for (size_t i = 0; i < step.inputs.size(); ++i) inputs.push_back(ToString(input(step, i)));
  return {status.code(),
          absl::StrCat(Path(*step.node), ": ", status.message(),
                       inputs.empty() ? "" : "\n  inputs: ", absl::StrJoin(inputs, ", "))};
}

Status Executor::RunStep(const Step& step) {
  RETURN_IF_ERROR(CheckStop());
  const RunOptions::Time start =
      options_->on_node ? RunOptions::Time::clock::now() : RunOptions::Time();
  const auto outputs = absl::MakeSpan(slots_).subspan(step.first_output, step.node->num_outputs());
  if (step.kernel) {
    RETURN_IF_ERROR(Blame(step, CallKernel(step, outputs.first(step.num_wanted))));
  } else if (!step.contents.empty()) {
    RETURN_IF_ERROR(Blame(step, EvaluateContents(step)));
  } else {
    ASSIGN_OR_RETURN(DatumList results, RunControlFlow(step, *this));
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = std::move(results[i]);
      // A loop that makes no trip gives its inputs.
      if (!RunsOneBlock(*step.node)) RETURN_IF_ERROR(Own(outputs[i]));
    }
  }
  if (options_->on_node) options_->on_node(*step.node, start, RunOptions::Time::clock::now());
  if (options_->on_outputs) options_->on_outputs(*step.node, outputs);
  for (int i = 0; i < outputs.size(); ++i) {
    RETURN_IF_ERROR(Check(step.first_output + i));
    if (options_->on_value) options_->on_value(*step.node->output(i), outputs[i]);
  }
  return OkStatus();
}

Status Executor::CallKernel(const Step& step, absl::Span<Datum> outputs) {
  absl::InlinedVector<const Datum*, 32> inputs;
  for (const int slot : step.inputs) inputs.push_back(slot < 0 ? nullptr : &slots_[slot]);
  // No schema vouches for the outputs of an operator outside the standard, so one may be missing.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && std::holds_alternative<std::monostate>(*inputs[i]) &&
        !TakesOptionals(step.node->op()))
      return Invalid("its input ", i, " was never produced");
  }
  std::vector<Datum> replaced;
  if (options_->on_inputs) {
    for (const Datum* input : inputs) replaced.push_back(input ? *input : Datum());
    options_->on_inputs(*step.node, absl::MakeSpan(replaced));
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = inputs[i] ? &replaced[i] : nullptr;
  }
  const auto reserved =
      absl::MakeConstSpan(reservations_).subspan(step.first_output, outputs.size());
  const std::any* state = step.state ? &step.state->Get() : nullptr;
  KernelCall call{step.node->op(), inputs, outputs, pool(), reserved, state, step.draws.get()};
  if (step.draws && options_->seed_of) call.seed = options_->seed_of(*step.node);
  call.tensors = &tensors_;
  if (step.takes_sequence && !options_->on_inputs) call.expiring = &slots_[step.inputs[0]];
  RETURN_IF_ERROR(RunKernel(*step.kernel, call));
  // The plan allows for an output in its own reservation, and for a view. Any other is copied.
  for (size_t i = step.kernel->access == Kernel::kViews ? 1 : 0; i < outputs.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&outputs[i]);
    const bool is_safe =
        tensor ? tensor->data() == reserved[i].data &&
                     (tensor->byte_size() == reserved[i].bytes || !reserved[i].is_exact)
               : step.kernel->reuse.count > 0;
    if (!is_safe) RETURN_IF_ERROR(Own(outputs[i]));
  }
  return OkStatus();
}

Status Executor::EvaluateContents(const Step& step) {
  const KernelCall call{step.node->op(),
                        {},
                        {&slots_[step.first_output], 1},
                        pool(),
                        {&reservations_[step.first_output], 1}};
  ASSIGN_OR_RETURN(Tensor y, KernelContext(call).Output(0, DType::kInt64, step.shape));
  for (int64_t i = 0; i < y.size(); ++i) {
    const std::optional<int64_t> element = Evaluate(step.contents[i], sizes_);
    if (!element) return Invalid("its result, ", step.contents[i], ", overflows or divides by 0");
    y.mutable_data<int64_t>()[i] = *element;
  }
  return OkStatus();
}

Status Executor::Check(int slot) {
  if (program_.expectations.empty()) return OkStatus();
  return CheckAgainstFact(slots_[slot], *program_.values[slot], program_.expectations[slot],
                          sizes_);
}

}  // namespace tenon::core
