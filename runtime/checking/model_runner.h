// Runs a copy of a model, or of a part, as it is.
#pragma once

#include <memory>

#include "kernels/base/thread_pool.h"
#include "runtime/checking/subject.h"
#include "runtime/execution/legalization.h"
#include "runtime/execution/program.h"
#include "runtime/execution/run_options.h"

namespace tenon::core {

// It takes nothing from the facts, and uses the calling thread alone.
class ModelRunner {
 public:
  // The error is kUnimplemented if an operator has no kernel.
  static StatusOr<ModelRunner> Create(std::unique_ptr<Model> model,
                                      HalfRounding rounding = HalfRounding::kAsOnnxruntime);

  const Inference& inference() const { return *inference_; }
  // Gives every output, in order.
  StatusOr<DatumList> Run(absl::Span<const NamedDatum> inputs, const RunOptions& options) const;

 private:
  std::unique_ptr<Model> model_;
  std::unique_ptr<Inference> inference_;
  Program program_;
};

Runnable AsRunnable(const ModelRunner& runner);

// Counts the work of runs on made-up data, and ends a Loop that goes on and on. It counts elements
// and not seconds, so that a verdict is repeatable.
class WorkMeter {
 public:
  // Options for one more run, which fails with kDeadlineExceeded after `max_trips`, or sooner if
  // the trips are heavy.
  RunOptions Start(int64_t max_trips);

  int64_t work() const { return work_; }
  int64_t trips() const { return trips_; }  // of the latest run

 private:
  int64_t work_ = 0;
  int64_t trips_ = 0;
};

}  // namespace tenon::core
