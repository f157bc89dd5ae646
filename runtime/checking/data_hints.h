// What some nodes reveal of the data and the sizes that would put them to the test.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "transformers/checker/size_solver.h"
#include "transformers/checker/values/model_view.h"

namespace tenon::core {

class DataHints {
 public:
  // How an integer is used, perhaps after it has been moved or cast.
  struct Usage {
    Dim table;      // the size of an axis that it indexes
    Ints compared;  // constants that it is compared with
  };

  // Each node must come after those that it reads.
  void Add(absl::Span<const Node* const> nodes, const ModelView& view);
  void AddModel(const Inference& inference);

  Usage UsageOf(const Value* value) const;
  // The distinct elements of small constants, and the attributes that are floats.
  const std::vector<double>& constants() const { return constants_; }
  // Sizes at which something may change: a bound, a window's width, a modulus. In order.
  Ints Bounds() const;

 private:
  void AddConstants(const Fact& fact);
  void AddUsage(const Node& node, const ModelView::Inputs& inputs, const ModelView& view);

  std::vector<double> constants_;
  absl::flat_hash_map<const Value*, Usage> usages_;
  Ints integers_;
  std::vector<Dim> dims_;
};

}  // namespace tenon::core
