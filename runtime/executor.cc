#include "runtime/executor.h"

#include <new>

#include "absl/strings/str_join.h"
#include "runtime/control_flow.h"
#include "runtime/shape_check.h"

namespace tenon {
namespace {

Status Own(Tensor& tensor) {
  if (tensor.owns_data()) return OkStatus();
  ASSIGN_OR_RETURN(tensor, tensor.Clone());
  return OkStatus();
}

// Copies whatever lies in the arena or in the caller's memory, and so may not outlive its slot.
Status Own(Datum& datum) {
  if (auto* tensor = std::get_if<Tensor>(&datum)) return Own(*tensor);
  if (auto* sequence = std::get_if<Sequence>(&datum)) {
    for (Tensor& item : sequence->items) RETURN_IF_ERROR(Own(item));
  }
  return OkStatus();
}

}  // namespace

Executor::Executor(const Program& program, ThreadPool& pool)
    : program_(program), pool_(pool), slots_(program.initial_slots), reservations_(slots_.size()) {}

StatusOr<std::vector<Datum>> Executor::Run(std::vector<Datum> inputs, SymbolSizes sizes) {
  sizes_ = std::move(sizes);
  program_.plan.Lay(sizes_, arena_, reservations_);
  StatusOr<std::vector<Datum>> results = RunBlock(program_.main, std::move(inputs));
  if (!results.ok()) slots_ = program_.initial_slots;
  return results;
}

StatusOr<std::vector<Datum>> Executor::RunBlock(const Block& block, std::vector<Datum> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    slots_[block.inputs[i]] = std::move(inputs[i]);
    RETURN_IF_ERROR(Check(block.inputs[i]));
  }
  for (const Step& step : block.steps) RETURN_IF_ERROR(RunStep(step));
  std::vector<Datum> results;
  results.reserve(block.results.size());
  for (const int slot : block.results) RETURN_IF_ERROR(Own(results.emplace_back(slots_[slot])));
  for (const int slot : block.dead) slots_[slot] = Datum();
  return results;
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
  const auto outputs = absl::MakeSpan(slots_).subspan(step.first_output, step.node->num_outputs());
  if (step.kernel) {
    RETURN_IF_ERROR(Blame(step, CallKernel(step, outputs)));
  } else {
    ASSIGN_OR_RETURN(std::vector<Datum> results, RunControlFlow(step, *this));
    for (size_t i = 0; i < outputs.size(); ++i) {
      RETURN_IF_ERROR(Own(outputs[i] = std::move(results[i])));
    }
  }
  for (int i = 0; i < outputs.size(); ++i) RETURN_IF_ERROR(Check(step.first_output + i));
  for (const int slot : step.dead) slots_[slot] = Datum();
  return OkStatus();
}

Status Executor::CallKernel(const Step& step, absl::Span<Datum> outputs) {
  absl::InlinedVector<const Datum*, 8> inputs;
  for (const int slot : step.inputs) inputs.push_back(slot < 0 ? nullptr : &slots_[slot]);
  const auto reserved =
      absl::MakeConstSpan(reservations_).subspan(step.first_output, outputs.size());
  const absl::Span<Derived> derived(step.derived.get(), step.derived ? inputs.size() : 0);
  try {
    RETURN_IF_ERROR(
        RunKernel(*step.kernel, {step.node->op(), inputs, outputs, pool_, reserved, derived}));
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("there is not enough memory");
  }
  // The plan allows for an output in its own reservation, and for a view. Any other is copied.
  for (size_t i = step.kernel->access == Kernel::kViews ? 1 : 0; i < outputs.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&outputs[i]);
    if (!tensor || tensor->data() != reserved[i].data || reserved[i].bytes != tensor->byte_size()) {
      RETURN_IF_ERROR(Own(outputs[i]));
    }
  }
  return OkStatus();
}

Status Executor::Check(int slot) {
  if (program_.expectations.empty()) return OkStatus();
  const auto& [value, fact] = program_.expectations[slot];
  return CheckAgainstFact(slots_[slot], *value, fact, sizes_);
}

}  // namespace tenon
