// All that a transformer may ask and do.
#pragma once

#include <string_view>

#include "transformers/rewriting/transaction.h"
#include "transformers/rewriting/transformer.h"

namespace tenon::core {

// Makes the nodes of a subgraph, given its inputs, and gives its results.
struct SubgraphBuilder {
  std::string attribute;
  std::function<std::vector<const Value*>(absl::Span<const Value* const> inputs)> build;
};

// Edits apply at once. If the checker rejects the result, they are undone.
class Rewriter {
 public:
  Rewriter(Transaction& transaction, const Node& root, Level level = Level::kExtended)
      : transaction_(transaction), root_(root), position_(&root), level_(level) {
    transaction.root_ = &root;
    transaction.ForgetRequests();
  }

  // The facts of existing values are those from before this rewrite.
  const Fact& fact(const Value* value) const { return transaction_.inference().fact(value); }
  Operands operands(const Node& node) const { return transaction_.inference().OperandsOf(node); }
  // Why the node cannot succeed, if inference finds that.
  const Status& failure(const Node& node) const {
    return transaction_.inference().report(node).failure;
  }
  const Evaluator& evaluator() const { return transaction_.inference().evaluator(); }
  int opset(std::string_view domain = "") const { return transaction_.model().opset(domain); }
  Level level() const { return level_; }
  // Whether a standard operator can be made: the model's opset has it, or at level `all` any does.
  bool Has(std::string_view op_type) const {
    return FindSchema("", op_type, OpsetFor(op_type)) != nullptr;
  }
  // It lasts from one rewrite to the next. Filing a value in it is not an edit.
  ValueIndex& index() { return transaction_.index_; }
  // By how many bytes rewrites may still grow the model's weights.
  int64_t weight_budget() const;

  // Runs a node whose inputs are all known. The checker need not run it again.
  StatusOr<std::vector<Tensor>> Evaluate(const Node& node);
  // The value's producer, for a rewrite that is right only because of it and leaves it in place.
  // The checker then tests the two together.
  const Node* Inspect(const Value* value) const;
  // For a rewrite that only approximates what it replaces.
  void DeclareTolerance(double tolerance);

  // New nodes go before this one, which at first is the root, or else right after the last of their
  // inputs. If they are read earlier than that, they are moved when the rewrite is finished.
  const Node& position() const { return *position_; }
  void InsertBefore(const Node& node) { position_ = &node; }

  const Value* Constant(Tensor tensor);
  // A node of the default domain, or at level `all` a "tenon.Name". It is inferred at once. A null
  // input is an omitted one.
  const Node& MakeNode(std::string_view op_type, absl::Span<const Value* const> inputs,
                       Attributes attributes, int num_outputs);
  // The same for any operator that inference knows. Its domain is imported if need be.
  const Node& MakeNode(Op op, absl::Span<const Value* const> inputs, int num_outputs);
  const Value* Make(std::string_view op_type, absl::Span<const Value* const> inputs,
                    Attributes attributes = {}) {
    return MakeNode(op_type, inputs, std::move(attributes), 1).output(0);
  }

  // A node with subgraphs, whose results decide how many outputs it has.
  const Node& MakeNode(Op op, absl::Span<const Value* const> inputs,
                       absl::Span<const SubgraphBuilder> subgraphs);
  // A node like `node`, with its name and a copy of its subgraphs, over other inputs.
  const Node& Copy(const Node& node, absl::Span<const Value* const> inputs);
  // Copies the nodes of `graph`, with `arguments` for its inputs, and gives their results.
  std::vector<const Value*> Copy(const Graph& graph, absl::Span<const Value* const> arguments);

  // For what this rewrite has made. By default that inherits from what it replaces.
  void SetName(const Node& node, std::string name);
  void SetName(const Value& value, std::string name);
  void SetMetadata(const Node& node, std::string_view key, std::string_view value);

  // Redirects every use, in subgraphs and results too, but for those in the new nodes that compute
  // `new_value`. A node goes once none of its outputs is used.
  Outcome Replace(const Value* old_value, const Value* new_value);
  // The same for each output of `node`.
  Outcome Replace(const Node& node, absl::Span<const Value* const> new_values);
  // For a node whose outputs are not used.
  Outcome Erase(const Node& node);

  // Makes this rewrite a violation, for a request that could not be carried out.
  Outcome Fail(const Status& defect);
  const Status& defect() const { return transaction_.defect(); }
  // Decline, for a reason that is no literal. It lasts as long as this object.
  Outcome DeclineBecause(std::string reason) { return Decline(reason_ = std::move(reason)); }
  // The same after edits, which it undoes.
  Outcome Abandon(std::string reason);

  // Changes one operand of an existing node to a value that is equal to it.
  Outcome SetInput(const Node& node, int index, const Value* value);

  // Replaces the root by the nodes of `body`, which is its callee or one of its branches.
  Outcome Inline(const Graph& body);
  // Replaces the root, an If or a Loop, by one that has only the flagged inputs and outputs, and in
  // its subgraphs only the nodes that `stay`. Whatever still reads a carried value that is dropped
  // gets its initial value; any other output that is dropped must be unused.
  Outcome Narrow(const std::vector<bool>& inputs, const std::vector<bool>& outputs,
                 absl::FunctionRef<bool(const Node&)> stay);

 private:
  class Copier;

  int OpsetFor(std::string_view op_type) const;
  const Node& AddNode(Op op, absl::Span<const Value* const> inputs, int num_outputs);
  Status CheckLegal(const Node& node) const;
  void Infer(const Node& node, const Status& signature);
  void BuildSubgraph(const Node& owner, const SubgraphBuilder& builder);
  bool RedirectAround(const Value& from, const Value& to);
  void MoveSubgraph(const Graph& from, const Node& owner, const std::vector<bool>& inputs,
                    const std::vector<bool>& outputs, absl::FunctionRef<bool(const Node&)> stay);

  Transaction& transaction_;
  const Node& root_;
  const Node* position_;
  Level level_;
  std::string reason_;
};

}  // namespace tenon::core
