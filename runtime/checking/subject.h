// One of the models in a comparison, run so that its results line up with the reference's.
#pragma once

#include <functional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "inference/engine/inference.h"
#include "runtime/checking/rounding_noise.h"
#include "runtime/execution/run_options.h"

namespace tenon::core {

// A session, or a ModelRunner.
struct Runnable {
  const Inference& inference;
  // Gives every output, in order.
  std::function<StatusOr<DatumList>(absl::Span<const NamedDatum>, const RunOptions&)> run;
};

class Subject {
 public:
  Subject(const Runnable& runnable, const Inference& reference);

  const Model& model() const { return runnable_.inference.model(); }
  // Ignores the inputs that only the reference has, and gives the reference's outputs.
  StatusOr<DatumList> Run(std::vector<NamedDatum> inputs, RunOptions options,
                          RoundingNoise* noise = nullptr) const;

 private:
  const Runnable& runnable_;
  const Graph& reference_;
  absl::flat_hash_map<const Node*, uint32_t> seeds_;
  // Only these get noise. The others compute sizes, which must not change.
  absl::flat_hash_set<const Node*> reading_data_;
};

}  // namespace tenon::core
