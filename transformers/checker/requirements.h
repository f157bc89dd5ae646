// What the original model requires of sizes, so that rewrites are judged only where it could run.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "inference/engine/inference.h"
#include "transformers/checker/size_solver.h"

namespace tenon::core {

class Requirements {
 public:
  // Must see the model before any rewrite.
  explicit Requirements(const Inference& inference);

  // What holds whenever `scope` runs and bears on the symbols of `dims`, directly or through other
  // input dims. Nothing ties an opaque symbol to the others, so none is followed.
  std::vector<Condition> About(absl::Span<const Dim> dims, const Graph& scope) const;

 private:
  struct Entry {
    const Graph* graph;
    Condition condition;
  };

  std::vector<Entry> entries_;
  // Indices of entries. Most models never need it, so it is built on first use.
  mutable absl::flat_hash_map<const Symbol*, std::vector<size_t>> by_symbol_;
};

}  // namespace tenon::core
