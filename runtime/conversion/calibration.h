// Runs a model to find out what less precision would do to it.
#pragma once

#include "runtime/conversion/float_nodes.h"
#include "runtime/conversion/model_copy.h"

namespace tenon::core {

class Calibration {
 public:
  using Inputs = std::vector<NamedDatum>;

  // Random inputs fill in for those that are not given. Fails if the model cannot be run.
  static StatusOr<Calibration> Run(const Inference& inference, const std::vector<Inputs>& given);

  // The nodes whose inputs or outputs came near the limits of float16.
  const FloatNodes& out_of_range() const { return out_of_range_; }
  // Each node with the error that its outputs have if it alone computes in float16, the worst
  // first.
  std::vector<std::pair<double, const Node*>> RankByOwnError() const;

  // The largest RelativeError of an output. A near tie may go either way, so where a node makes a
  // discrete choice, the error is taken at its input and it is held to the model's own choice.
  double MeasureError(const ModelCopy& converted) const;

 private:
  // What a node that makes discrete choices read and gave, once.
  struct Choice {
    DatumList inputs;
    DatumList outputs;
  };
  struct Trace {
    Inputs inputs;
    DatumList outputs;
    absl::flat_hash_map<const Node*, std::vector<Choice>> choices;
  };

  explicit Calibration(ModelCopy reference) : reference_(std::move(reference)) {}
  Status Record(const Inputs& inputs, RunOptions options);
  void NoteRange(const Node& node, absl::Span<const Datum> data, bool are_inputs);

  ModelCopy reference_;
  std::vector<Trace> traces_;
  FloatNodes out_of_range_;
};

}  // namespace tenon::core
