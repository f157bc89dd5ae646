// The part of a model that a rewrite changed, in its old form and its new one.
#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "transformers/checker/values/model_slice.h"
#include "transformers/rewriting/transaction.h"

namespace tenon::core {

using Replacements = absl::InlinedVector<Replacement, 4>;

// Those that something reads, each followed to its last replacement.
Replacements LiveReplacements(const Transaction& transaction, const ModelView& past);

// Whether the fact gives every element, once its symbols have values.
bool HasKnownElements(const Fact& fact);

// Whether two runs of the node on the same inputs may differ.
bool DrawsRandomly(const Node& node, const ModelView& view);

// For a transaction whose edits are finished and left a valid structure. Each side holds the nodes
// that were edited, and those that lead to them from what the other side reads, so that the
// operands can be drawn independently. A random operator's output is an operand.
class Region {
 public:
  // What a side reads from the rest of the model.
  struct Operand {
    const Value* value;
    const Fact* fact;
    bool in_before = false;
    bool in_after = false;

    bool is_shared() const { return in_before && in_after; }
    // Whether both sides read it, and not as sizes, axes or a switch. Then any elements will do.
    bool is_data() const;
  };

  // `past` is the view without the transaction's edits.
  Region(const ModelView& past, Replacements replacements);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  // Their results are the old and the new values.
  const ModelSlice& before() const { return *before_; }
  const ModelSlice& after() const { return *after_; }
  const std::vector<Operand>& operands() const { return operands_; }
  // The operands that are not constants.
  Values Cut() const;
  // The innermost graph that the old side runs in.
  const Graph& Scope(const Transaction& transaction) const;

  // Takes in those of `nodes` that lie directly upstream. Gives whether there were any.
  bool Widen(absl::Span<const Node* const> nodes);

 private:
  void Slice();
  void Connect();
  bool ConnectSide(bool is_before, int depth);

  const ModelView& past_;
  const ModelView present_;
  const Replacements replacements_;
  absl::flat_hash_set<const Node*> taken_in_;
  std::optional<ModelSlice> before_;
  std::optional<ModelSlice> after_;
  std::vector<Operand> operands_;
};

}  // namespace tenon::core
