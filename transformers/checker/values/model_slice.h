// Part of a model, as it is or as it was before a rewrite, and its copy as a model of its own.
#pragma once

#include <memory>
#include <vector>

#include "transformers/checker/values/model_view.h"

namespace tenon::core {

using Values = absl::InlinedVector<const Value*, 8>;

// Values to be watched whenever a graph runs, in which they are visible.
struct Probe {
  const Graph* graph = nullptr;
  Values values;
};

// Some values, and the nodes that compute them from the values at a cut.
class ModelSlice {
 public:
  using Nodes = absl::InlinedVector<const Node*, 8>;
  using NodePairs = std::vector<std::pair<const Node*, const Node*>>;

  // Goes upstream for as long as it `takes` the producer of a value. A node comes with its
  // subgraphs, and the probe's values with its graph.
  ModelSlice(const ModelView& view, Values results, absl::FunctionRef<bool(const Value&)> takes,
             Probe probe = {});
  // All that the model's outputs need.
  static ModelSlice Whole(const ModelView& view, Probe probe = {});

  const ModelView& view() const { return *view_; }
  const Values& results() const { return results_; }
  // Each after all that it reads or holds.
  const Nodes& nodes() const { return nodes_; }
  const Values& cut() const { return cut_; }
  const Values& constants() const { return constants_; }

  // Its inputs are `values`, which include the cut, with the names and shapes of `data`.
  std::unique_ptr<Model> ToModel(absl::Span<const Value* const> values,
                                 absl::Span<const NamedDatum> data) const;
  // For a slice that starts at the model's inputs, which the copy has too. The probe's graph ends
  // in an Identity of each of its values, and `probes` gets those nodes.
  // `copies` gets each node with its copy.
  std::unique_ptr<Model> ToModel(Nodes* probes = nullptr, NodePairs* copies = nullptr) const;

 private:
  const ModelView* view_;
  Values results_;
  Probe probe_;
  Nodes nodes_;
  Values cut_;
  Values constants_;
};

// Adds the datum under the value's name, or another if that is taken.
void AddNamed(const Value& value, Datum datum, std::vector<NamedDatum>& data);

}  // namespace tenon::core
