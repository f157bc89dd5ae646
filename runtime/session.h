// Optimizes and runs a model.
#pragma once

#include <memory>
#include <vector>

#include "graph/base/name_index.h"
#include "graph/ir/input_overrides.h"
#include "graph/onnx/model_io.h"
#include "inference/engine/infer_shapes.h"
#include "runtime/execution/run_options.h"
#include "transformers/pipeline/pipeline.h"

namespace tenon::core {

class ThreadPool;
class WeightIndex;
struct Runnable;

struct SessionOptions {
  InputOverrides overrides;
  // Inputs that break an assumption are refused.
  Assumptions assumptions;
  // Optimizes for ordinary inputs; see InferWithGuesses. Others run through the unoptimized graph.
  bool guess = true;
  PipelineOptions pipeline = {.level = Level::kAll};
  // Counts the caller's. With 0 it uses the pool that the process shares.
  int threads = 0;
  // At level `all`, takes the results of shape arithmetic from the facts instead of executing it.
  bool evaluate_shapes = true;
  // Compares every value that a run computes, in subgraphs too, with its fact.
  bool check_shapes = false;
  // If set, the sessions that are created with it hold equal weights once.
  WeightIndex* weights = nullptr;
};

class Session {
 public:
  struct Port {
    std::string name;
    Type type;
    bool has_default = false;
  };

  static StatusOr<std::unique_ptr<Session>> Create(std::unique_ptr<Model> model,
                                                   const SessionOptions& options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  // What the transformers did, and any violation that was undone.
  const PipelineReport& report() const { return report_; }
  // The facts of the optimized model.
  const Inference& inference() const { return *inference_; }
  // Whether a random operator has a seed, so that a run's results depend on the runs before it.
  bool has_seeds() const { return has_seeds_; }

  // Gives the outputs in order. Inputs are not copied. Several threads may run at once.
  StatusOr<std::vector<NamedDatum>> Run(absl::Span<const NamedDatum> inputs,
                                        const RunOptions& options = {}) const;
  // For CompareModels.
  Runnable AsRunnable() const;

 private:
  class Runner;

  Session();
  Status Prepare(const SessionOptions& options);

  std::unique_ptr<Model> model_;
  std::unique_ptr<Inference> inference_;
  std::shared_ptr<const DimPool> general_pool_;
  PipelineReport report_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  NameIndex output_index_{"output"};
  bool has_seeds_ = false;
  std::shared_ptr<ThreadPool> pool_;
  std::unique_ptr<Runner> optimized_;
  std::unique_ptr<Runner> unoptimized_;  // for the inputs of which the facts do not hold
};

}  // namespace tenon::core
