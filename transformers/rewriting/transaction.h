// One rewrite at a time: its edits and their effect on the facts stand or fall together.
#pragma once

#include <vector>

#include "graph/ir/editor.h"
#include "inference/engine/inference.h"
#include "transformers/rewriting/value_index.h"

namespace tenon::core {

struct Replacement {
  const Value* old_value;
  const Value* new_value;
};

// A node that was run on its constant inputs.
struct Evaluation {
  const Node* node = nullptr;
  std::vector<Tensor> outputs;
};

// A rewrite goes: edits through a Rewriter, FinishEdits, Propagate, and then Commit or Rollback.
class Transaction {
 public:
  Transaction(Model& model, Inference& inference);

  const Model& model() const { return editor_.model(); }
  const Inference& inference() const { return inference_; }

  bool is_empty() const { return edits().empty() && erased_.empty() && defect_.ok(); }
  absl::Span<const Editor::Edit> edits() const {
    return absl::MakeSpan(editor_.journal()).subspan(first_edit_);
  }
  const std::vector<Replacement>& replacements() const { return replacements_; }
  // A request that could not be carried out, such as for a node that breaks its signature.
  const Status& defect() const { return defect_; }
  // What the transformer asked of its Rewriter, as far as the check of values needs to know.
  const Evaluation& evaluation() const { return evaluation_; }
  const Graph* inlined() const { return inlined_; }
  const std::vector<const Node*>& inspected() const { return inspected_; }
  double tolerance() const { return tolerance_; }
  // The bytes of the constants in use, now and before the first rewrite.
  int64_t weight_bytes() const { return weight_bytes_; }
  int64_t original_weight_bytes() const { return original_weight_bytes_; }

  bool IsNew(const Node& node) const { return node.id() >= first_new_node_; }
  bool IsNew(const Value& value) const { return value.id() >= first_new_value_; }

  // Removes the nodes that were erased, or whose outputs were all replaced. They stay until now so
  // that a transformer can go on reading them. Then puts the new nodes in order, and names them.
  void FinishEdits();
  // For a graph whose structure is valid.
  void Propagate();
  void Commit();
  void Rollback();

  // Undoes the committed rewrites too.
  void RollbackAll();
  // Drops the constants, the functions and the new imports that nothing uses. After this there is
  // no going back.
  void ReleaseUnused();

 private:
  friend class Rewriter;

  void Begin();
  void ForgetRequests();
  void InheritNames();
  void Recount(const Value* constant);

  Model& model_;
  Editor editor_;
  Inference& inference_;
  ValueIndex index_;
  int num_original_values_;
  size_t num_original_imports_;
  std::vector<bool> counted_;  // by value: a constant whose bytes are in weight_bytes_
  int64_t weight_bytes_ = 0;
  int64_t original_weight_bytes_ = 0;

  size_t first_edit_ = 0;
  int first_new_node_ = 0;
  int first_new_value_ = 0;
  size_t first_new_import_ = 0;
  const Node* root_ = nullptr;
  std::vector<Replacement> replacements_;
  std::vector<const Node*> erased_;
  Status defect_;
  Evaluation evaluation_;
  const Graph* inlined_ = nullptr;
  std::vector<const Node*> inspected_;
  double tolerance_ = 0;
};

}  // namespace tenon::core
