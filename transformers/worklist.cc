#include "transformers/worklist.h"

namespace tenon::core {
namespace {

bool IsInCallee(const Graph& graph) {
  return graph.owner() && (graph.is_callee() || IsInCallee(graph.owner()->graph()));
}

}  // namespace

void Worklist::AddAll(const Graph& graph) {
  ForEachNode(graph, [&](const Node& node) { Add(&node); });
}

void Worklist::AddTouched(const Transaction& transaction) {
  for (const Editor::Edit& edit : transaction.edits()) {
    Add(edit.node);
    // What lost a use may now be dead, or have just one reader.
    if (edit.value) Add(edit.value->producer());
  }
  for (const auto& [value, old] : transaction.inference().old_facts()) {
    Add(value->producer());
    for (const Use& use : value->uses()) Add(&use.user());
  }
}

const Node* Worklist::Next(size_t reader) {
  auto& [position, seen_at] = readers_[reader];
  while (position < log_.size()) {
    const Node* node = log_[position++];
    if (node->is_removed()) continue;
    if (node->id() >= seen_at.size()) seen_at.resize(2 * node->id() + 1);
    if (seen_at[node->id()] >= position) continue;
    seen_at[node->id()] = log_.size();
    return node;
  }
  return nullptr;
}

void Worklist::Add(const Node* node) {
  if (node && !node->is_removed() && !node->is_return() && !IsInCallee(node->graph()))
    log_.push_back(node);
}

}  // namespace tenon::core
