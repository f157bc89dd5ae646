#include "transformers/rewriting/transaction.h"

#include "graph/onnx/metadata.h"
#include "graph/onnx/referenced_names.h"
#include "graph/onnx/unused_functions.h"
#include "transformers/rewriting/ordering.h"

namespace tenon::core {

using Action = Editor::Edit::Action;

Transaction::Transaction(Model& model, Inference& inference)
    : model_(model),
      editor_(model, Editor::Journal::kOn),
      inference_(inference),
      num_original_values_(model.num_values()),
      num_original_imports_(model.notes().opsets.size()) {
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
  if (first_new_node_ == model().num_nodes()) return;
  for (size_t i = 0, count = edits().size(); i < count; ++i) {
    const Editor::Edit edit = edits()[i];
    if (edit.action != Action::kSetInput || edit.node->is_removed()) continue;
    const Value* value = edit.node->input(edit.index);
    if (value && (IsNew(*value) || IsNew(*edit.node))) DefineBefore(*value, *edit.node, editor_);
  }
  InheritNames();
}

// A node that takes the place of another is named as that was, and any other after the root.
void Transaction::InheritNames() {
  absl::InlinedVector<const Node*, 4> heirs;
  const auto inherit = [&](const Node& node, const Node& source, std::string_view suffix) {
    const bool is_named = !node.name().empty() || source.name().empty();
    editor_.SetName(
        node,
        is_named ? node.name() : absl::StrCat(source.name(), suffix.empty() ? "" : "/", suffix),
        WithInheritedMetadata(node, source));
  };
  for (const auto& [old_value, new_value] : replacements_) {
    const Node* source = old_value->producer();
    const Node* heir = new_value->producer();
    if (!source || !source->is_removed() || !heir || !IsNew(*heir)) continue;
    inherit(*heir, *source, "");
    heirs.push_back(heir);
  }
  for (const Editor::Edit& edit : edits()) {
    if (edit.action == Action::kLink && IsNew(*edit.node) &&
        std::ranges::count(heirs, edit.node) == 0)
      inherit(*edit.node, *root_, edit.node->op().type());
  }
}

void Transaction::Propagate() {
  const Graph* relinked = nullptr;
  for (const Editor::Edit& edit : edits()) {
    const bool relinks = edit.node && edit.action != Action::kRename;
    if (relinks && std::exchange(relinked, &edit.node->graph()) != &edit.node->graph())
      inference_.NoteNewNodes(*relinked);
    const Node* node = edit.action == Action::kSetOrigin ? edit.value->producer() : edit.node;
    if (!node || node->is_removed()) continue;
    // The results of a graph that went with its node are unset.
    if (const Node* owner = node->graph().owner(); owner && owner->is_removed()) continue;
    if (edit.action == Action::kSetOrigin) inference_.Invalidate(*node);
    if (edit.action != Action::kSetInput) continue;
    if (edit.value && node->input(edit.index)) {
      inference_.NoteNewInput(*node, *edit.value, *node->input(edit.index));
    } else if (!node->is_return() && !IsNew(*node)) {
      // An optional operand is given or taken away. A new node was inferred when it was made.
      inference_.Invalidate(*node);
    }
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
  model_.notes().opsets.resize(first_new_import_);
  Begin();
}

void Transaction::RollbackAll() {
  editor_.UndoTo(0);
  model_.notes().opsets.resize(num_original_imports_);
  inference_.Restart();
  index_ = {};
  counted_.clear();
  weight_bytes_ = 0;
  for (const Value* constant : model().Constants()) Recount(constant);
  Begin();
}

void Transaction::ReleaseUnused() {
  const absl::flat_hash_set<std::string> referenced = ReferencedNames(model());
  for (const Value* constant : model().Constants()) {
    if (constant->is_used() || referenced.contains(constant->name())) continue;
    editor_.Release(*constant);
    inference_.Forget(*constant);
  }
  DropUnusedFunctions(model_);
  auto& imports = model_.notes().opsets;
  for (size_t i = imports.size(); i-- > num_original_imports_;) {
    bool is_used = false;
    ForEachNode(model().graph(),
                [&](const Node& node) { is_used |= node.op().domain() == imports[i].first; });
    if (!is_used) imports.erase(imports.begin() + i);
  }
}

void Transaction::Begin() {
  first_edit_ = editor_.journal().size();
  first_new_node_ = model().num_nodes();
  first_new_value_ = model().num_values();
  first_new_import_ = model().notes().opsets.size();
  replacements_.clear();
  erased_.clear();
  defect_ = OkStatus();
  ForgetRequests();
}

void Transaction::ForgetRequests() {
  evaluation_ = {};
  inlined_ = nullptr;
  inspected_.clear();
  tolerance_ = 0;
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
