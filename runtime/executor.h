// Runs a program.
#pragma once

#include <vector>

#include "runtime/program.h"
#include "runtime/symbol_sizes.h"

namespace tenon {

// Holds the slots and the arena of one run at a time, and keeps the arena for the next.
class Executor {
 public:
  Executor(const Program& program, ThreadPool& pool);

  // The results own their memory.
  StatusOr<std::vector<Datum>> Run(std::vector<Datum> inputs, SymbolSizes sizes);

  // For control flow.
  StatusOr<std::vector<Datum>> RunBlock(const Block& block, std::vector<Datum> inputs);
  // Nothing where the input is omitted.
  const Datum& input(const Step& step, size_t i) const;
  const SymbolSizes& sizes() const { return sizes_; }
  ThreadPool& pool() const { return pool_; }
  // Adds the step's path and inputs to an error of its own.
  Status Blame(const Step& step, const Status& status) const;

 private:
  Status RunStep(const Step& step);
  Status CallKernel(const Step& step, absl::Span<Datum> outputs);
  Status Check(int slot);

  const Program& program_;
  ThreadPool& pool_;
  std::vector<Datum> slots_;
  std::vector<Reservation> reservations_;  // by slot
  Tensor arena_;
  SymbolSizes sizes_;
};

}  // namespace tenon
