// Runs a program.
#pragma once

#include <vector>

#include "kernels/base/tensor_pool.h"
#include "runtime/execution/memory_history.h"
#include "runtime/execution/output_buffers.h"
#include "runtime/execution/program.h"
#include "runtime/execution/run_options.h"
#include "runtime/execution/symbol_sizes.h"

namespace tenon::core {

// Holds the slots and the arena of one run at a time, and keeps the arena for the next.
class Executor {
 public:
  Executor(const Program& program, ThreadPool& pool);

  // Gives the results at these indices, which own their memory unless they have a buffer. With
  // buffers, the caller must keep the inputs alive.
  StatusOr<DatumList> Run(DatumList inputs, SymbolSizes sizes, absl::Span<const int> wanted,
                          absl::Span<const ResultBuffer> buffers, const RunOptions& options);

  // For control flow. A result owns its memory, unless the block says that it outlasts.
  StatusOr<DatumList> RunBlock(const Block& block, DatumList inputs);
  // Nothing where the input is omitted.
  const Datum& input(const Step& step, size_t i) const;
  const SymbolSizes& sizes() const { return sizes_; }
  ThreadPool& pool() const { return options_->pool ? *options_->pool : pool_; }
  const RunOptions& options() const { return *options_; }
  // Adds the step's path and inputs to an error of its own.
  Status Blame(const Step& step, const Status& status) const;

 private:
  Status RunSteps(const Block& block, DatumList inputs, const std::vector<bool>* needed);
  StatusOr<DatumList> TakeResults(absl::Span<const int> wanted,
                                  absl::Span<const ResultBuffer> buffers);
  Status Own(Datum& datum);
  Status RunStep(const Step& step);
  Status CheckStop();
  void FreeKeptMemory();
  void Clear(const std::vector<int>& slots);
  Status CallKernel(const Step& step, absl::Span<Datum> outputs);
  Status EvaluateContents(const Step& step);
  Status Check(int slot);

  const Program& program_;
  ThreadPool& pool_;
  std::vector<Datum> slots_;
  std::vector<Reservation> reservations_;  // by slot
  Tensor arena_;
  TensorPool tensors_;
  MemoryHistory history_;
  SymbolSizes sizes_;
  std::chrono::nanoseconds next_poll_{};  // of RunOptions::cancel_when
  const RunOptions* options_ = nullptr;
};

}  // namespace tenon::core
