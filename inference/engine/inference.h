// The facts of a whole model, kept up to date as it changes.
#pragma once

#include <memory>
#include <vector>

#include "graph/ir/graph.h"
#include "inference/constraints/constraints.h"
#include "inference/engine/user_signature.h"
#include "inference/facts/evaluator.h"
#include "inference/facts/rule.h"

namespace tenon::core {

// Neither standard, nor a function of the model, nor one that tenon has a rule for.
inline bool IsUnknownOperator(const Node& node) {
  return !node.op().schema() && !node.callee() && !FindRule(node.op());
}

// Rules are pure, and opaque symbols are named by their sites, so updating gives the same facts as
// inferring from scratch. The model and the evaluator must outlive this.
class Inference {
 public:
  // What inference found at a node, beside its outputs' facts.
  struct NodeReport {
    // Its own fault: a node whose input is never produced has none.
    Status failure;
    std::vector<Condition> requirements;
    std::vector<Condition> wanted;
    Status failure_unless_empty;
    const Graph* certain_subgraph = nullptr;

    friend bool operator==(const NodeReport&, const NodeReport&) = default;
  };

  // Infers everything.
  Inference(const Model& model, std::shared_ptr<const Constraints> constraints,
            const Evaluator& evaluator, std::vector<UserSignature> signatures = {});

  const Model& model() const { return model_; }
  const Constraints& constraints() const { return *constraints_; }
  const Evaluator& evaluator() const { return evaluator_; }
  const std::vector<UserSignature>& signatures() const { return signatures_; }
  // The same model under the same constraints, inferred from scratch.
  Inference Afresh() const { return {model_, constraints_, evaluator_, signatures_}; }

  // The reference stays valid, and follows updates.
  const Fact& fact(const Value* value) const { return values_[value->id()].fact; }
  const NodeReport& report(const Node& node) const;
  Operands OperandsOf(const Node& node) const;
  // The signature that the user gave for an operator that tenon does not know, or null.
  const UserSignature* SignatureOf(const Node& node) const;
  // Whether every successful run of the model runs this graph.
  bool AlwaysRuns(const Graph& graph) const;

  // The node with the first error of types, or the first contradiction on a path that always runs.
  const Node* FirstFailure() const;
  Status FirstError() const;
  // The node's path, its failure and the facts of its inputs.
  Status DescribeFailure(const Node& node) const;

  // Updates. They gather until Commit or Rollback.

  // Makes room for what was added to the model, of which nothing is known until Add.
  void Grow();
  // For a constant or a node that was just added. A node must not be used yet.
  void Add(const Value& constant);
  void Add(const Node& node);
  // For an input of a subgraph that is being built. The fact stands until its node is added.
  void Add(const Value& input, Fact fact);
  // After these three, the graph may not change again before Propagate.
  // For a node that must be inferred again.
  void Invalidate(const Node& node);
  // For a node that reads `now` where it read `before`.
  void NoteNewInput(const Node& node, const Value& before, const Value& now);
  // For a graph that has gained, lost or rewired a node.
  void NoteNewNodes(const Graph& graph);
  // Re-infers in graph order, into and out of subgraphs, and stops where a fact is unchanged.
  void Propagate();

  // What the updates have overwritten, with the earliest state of each.
  const std::vector<std::pair<const Value*, Fact>>& old_facts() const { return old_facts_; }
  const std::vector<std::pair<const Node*, NodeReport>>& old_reports() const {
    return old_reports_;
  }
  const Fact& fact_before(const Value* value) const;
  void Commit();
  void Rollback();
  // Forgets everything, and infers the model as it is now.
  void Restart();
  // Frees the fact of a value that is gone for good.
  void Forget(const Value& value) { values_[value.id()].fact = {}; }

  // How many times a node has been inferred so far.
  int64_t nodes_inferred() const { return nodes_inferred_; }

 private:
  struct ValueState {
    Fact fact;
    int saved_at = -1;  // in old_facts_
  };
  struct NodeState {
    std::unique_ptr<NodeReport> report;  // null if there is nothing to report
    bool stale = true;                   // it must be inferred again
    bool queued = true;                  // it, or something inside it, is waiting
    bool saved = false;
  };
  struct GraphState {
    bool is_new = true;              // all its nodes are waiting
    std::vector<const Node*> queue;  // a heap, earliest on top
  };

  bool Drain(const Graph& graph);
  void Visit(const Node& node);
  void Infer(const Node& node);
  std::vector<Fact> InferBody(const Graph& graph, std::vector<Fact> inputs);
  void Publish(const Value& value, Fact fact);
  void StartOver(const Graph& graph);
  void SetReport(const Node& node, NodeReport report);
  const Node* FirstFailure(const Graph& graph, bool always_runs) const;

  const Model& model_;
  std::shared_ptr<const Constraints> constraints_;
  std::shared_ptr<DimPool> pool_;
  const Evaluator& evaluator_;
  std::vector<UserSignature> signatures_;

  StableVector<ValueState> values_;
  std::vector<NodeState> nodes_;
  std::vector<GraphState> graphs_;

  const Graph* adding_to_ = nullptr;  // the graph of the node that Add is inferring
  bool journaled_ = false;
  std::vector<std::pair<const Value*, Fact>> old_facts_;
  std::vector<std::pair<const Node*, NodeReport>> old_reports_;
  int64_t nodes_inferred_ = 0;
  bool any_failure_ = false;  // since the start, whether or not it still stands
};

}  // namespace tenon::core
