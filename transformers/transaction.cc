#include "transformers/transaction.h"

#include "graph/unused_functions.h"

namespace tenon::core {

namespace {

using Action = Editor::Edit::Action;

// Starting a larger loop over on each rewrite in its body would be quadratic. Its facts then stay
// true, but may be less precise than fresh ones.
constexpr int kMaxRestartedBody = 500;

bool IsSmall(const Graph& body) {
  int count = 0;
  for (const Node* node = body.return_node().previous(); node; node = node->previous()) {
    if (++count > kMaxRestartedBody) return false;
  }
  return true;
}

// Other nodes in a body may change the early rounds of its loop, and with them what gets widened.
void RestartLoopsAround(const Graph& graph, Inference& inference) {
  for (const Graph* at = &graph; at->owner() && !at->owner()->is_removed();
       at = &at->owner()->graph()) {
    if (!at->owner()->Is("If") && IsSmall(*at)) inference.Invalidate(*at->owner());
  }
}

}  // namespace

Transaction::Transaction(Model& model, Inference& inference)
    : model_(model),
      editor_(model, Editor::Journal::kOn),
      inference_(inference),
      num_original_values_(model.num_values()) {
  for (const Value* constant : model.Constants()) Recount(constant);
  original_weight_bytes_ = weight_bytes_;
  Begin();
}

void Transaction::FinishEdits() {
  for (const Node* node : erased_) {
    if (!node->is_removed()) editor_.Remove(*node);
  }
  for (const Replacement& replacement : replacements_) {
    const Node* producer = replacement.old_value->producer();
    if (producer && !producer->is_removed() && !producer->is_used()) editor_.Remove(*producer);
  }
}

void Transaction::Propagate() {
  const Graph* restarted = nullptr;
  for (const Editor::Edit& edit : edits()) {
    const bool relinks = edit.action == Action::kLink || edit.action == Action::kUnlink;
    if (relinks && std::exchange(restarted, &edit.node->graph()) != &edit.node->graph())
      RestartLoopsAround(*restarted, inference_);
    const Node* node = edit.action == Action::kSetOrigin ? edit.value->producer() : edit.node;
    if (!node || node->is_removed()) continue;
    // The results of a graph that went with its node are unset.
    if (const Node* owner = node->graph().owner(); owner && owner->is_removed()) continue;
    if (edit.action == Action::kSetOrigin) inference_.Invalidate(*node);
    // Rules see only facts, so a node needs no second look if its new input has the old one's. A
    // new node, whose slot held nothing, was inferred when it was made.
    if (edit.action != Action::kSetInput) continue;
    if (!edit.value || !node->input(edit.index)) {
      // An optional operand that is given or taken away.
      if (!node->is_return() && node->output(0)->id() < first_new_value_)
        inference_.Invalidate(*node);
      continue;
    }
    const Fact& old = inference_.fact(edit.value);
    const Fact& now = inference_.fact(node->input(edit.index));
    if (old != now) inference_.Invalidate(*node);
    // A loop around it may now widen less, even if its last round ends as before.
    while ((old.shape != now.shape || old.contents != now.contents) &&
           (node = node->graph().owner()))
      inference_.Invalidate(*node);
  }
  inference_.Propagate();
}

void Transaction::Commit() {
  inference_.Commit();
  for (const Editor::Edit& edit : edits()) {
    if (edit.action == Action::kSetInput) {
      Recount(edit.value);
      Recount(edit.node->input(edit.index));
    } else if (edit.action == Action::kUnlink && edit.node->is_removed()) {
      for (const Value* output : edit.node->outputs()) inference_.Forget(*output);
    }
  }
  Begin();
}

void Transaction::Rollback() {
  editor_.UndoTo(first_edit_);
  inference_.Rollback();
  Begin();
}

void Transaction::RollbackAll() {
  editor_.UndoTo(0);
  inference_.Restart();
  index_ = {};
  counted_.clear();
  weight_bytes_ = 0;
  for (const Value* constant : model().Constants()) Recount(constant);
  Begin();
}

void Transaction::ReleaseUnusedConstants() {
  for (const Value* constant : model().Constants()) {
    if (constant->is_used()) continue;
    editor_.Release(*constant);
    inference_.Forget(*constant);
  }
  DropUnusedFunctions(model_);
}

void Transaction::Begin() {
  first_edit_ = editor_.journal().size();
  first_new_value_ = model().num_values();
  replacements_.clear();
  erased_.clear();
  defect_ = OkStatus();
}

void Transaction::Recount(const Value* constant) {
  if (!constant || !constant->is_constant() || !constant->tensor()) return;
  counted_.resize(model().num_values());
  const bool used = constant->is_used();
  if (counted_[constant->id()] != used)
    weight_bytes_ += constant->tensor()->byte_size() * (used ? 1 : -1);
  counted_[constant->id()] = used;
  // Going back to the start never needs a constant that a rewrite made.
  if (!used && constant->id() >= num_original_values_) {
    editor_.Release(*constant);
    inference_.Forget(*constant);
  }
}

}  // namespace tenon::core
