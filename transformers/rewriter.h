// All that a transformer may ask and do.
#pragma once

#include <string_view>

#include "transformers/transaction.h"
#include "transformers/transformer.h"

namespace tenon {

// Edits apply at once. If the checker rejects the result, they are undone.
class Rewriter {
 public:
  // New nodes go just before `root`.
  Rewriter(Transaction& transaction, const Node& root) : transaction_(transaction), root_(root) {}

  // The facts of existing values are those from before this rewrite.
  const Fact& fact(const Value* value) const { return transaction_.inference().fact(value); }
  Operands operands(const Node& node) const { return transaction_.inference().OperandsOf(node); }
  const Evaluator& evaluator() const { return transaction_.inference().evaluator(); }
  int opset() const { return transaction_.model().opset(); }
  // By how many bytes rewrites may still grow the model's weights.
  int64_t weight_budget() const;

  const Value* Constant(Tensor tensor);
  // A node of the default domain. It is inferred at once. A null input is an omitted one.
  const Node& MakeNode(std::string_view op_type, absl::Span<const Value* const> inputs,
                       Attributes attributes, int num_outputs);
  const Value* Make(std::string_view op_type, absl::Span<const Value* const> inputs,
                    Attributes attributes = {}) {
    return MakeNode(op_type, inputs, std::move(attributes), 1).output(0);
  }

  // Redirects every use, in subgraphs and results too. A node goes once none of its outputs is
  // used.
  Outcome Replace(const Value* old_value, const Value* new_value);
  // The same for each output of `node`.
  Outcome Replace(const Node& node, absl::Span<const Value* const> new_values);
  // For a node whose outputs are not used.
  Outcome Erase(const Node& node);

 private:
  Transaction& transaction_;
  const Node& root_;
};

}  // namespace tenon
