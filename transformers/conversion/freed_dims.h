// Dims of a model's inputs that were numbers when it was exported, and are symbols now.
#pragma once

#include <map>

#include "transformers/conversion/builder.h"

namespace tenon::core {

class FreedDims {
 public:
  using OldSizes = std::map<std::string, int64_t>;  // by name

  // `before` is of the model with its old sizes. `now` must not have learned from the model's
  // requirements, which would make numbers of the symbols again.
  FreedDims(OldSizes old_sizes, const Inference& before, const Inference& now)
      : old_sizes_(std::move(old_sizes)), before_(before), now_(now) {}

  bool AreIn(const Dim& dim) const;
  bool AreIn(absl::Span<const Dim> dims) const;
  // What it was at the old sizes.
  Dim Old(const Dim& dim) const;
  Dims Old(Dims dims) const;
  // Of the first output of one of the model's own nodes. Nothing unless every dim is known.
  std::optional<Dims> OldShape(const Node& node, const Rewriter& rewriter) const;

  // Why the node works only at the old sizes, or nearly so. Empty if it does not.
  std::string FindBakedSize(const Node& node) const;

  // These make nodes that work at any size, and give null if they know of none.

  // A vector that holds the size, as a product of the dims of `x` and of the model's inputs.
  const Value* MakeSize(Dim size, const Value* x, Builder& b) const;
  // `old_target`, which may be null, gives the dims that have nothing to do with the freed ones.
  const Value* MakeReshape(const Value* x, const Dims& to, Builder& b,
                           const Value* old_target = nullptr) const;

 private:
  Dim At(const Dim& dim, absl::FunctionRef<int64_t(int64_t old)> size) const;

  const OldSizes old_sizes_;
  const Inference& before_;
  const Inference& now_;
};

// Keeps the edits and updates the facts. No checker could accept them, since they are meant to
// change what the model does at all sizes but the old.
void CommitRepair(Transaction& transaction);

}  // namespace tenon::core
