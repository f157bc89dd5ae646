#include "transformers/worklist.h"

#include "absl/base/prefetch.h"

namespace tenon::core {
namespace {

// In a large graph, waiting for a node's memory takes longer than declining it.
constexpr size_t kLookahead = 8;

void Prefetch(const Node* node) {
  for (size_t at = 0; at < sizeof(Node); at += ABSL_CACHELINE_SIZE)
    absl::PrefetchToLocalCache(reinterpret_cast<const char*>(node) + at);
}

bool IsInCallee(const Graph& graph) {
  return graph.owner() && (graph.is_callee() || IsInCallee(graph.owner()->graph()));
}

}  // namespace

Worklist::Worklist(absl::Span<const Transformer* const> transformers)
    : queues_(transformers.size()) {
  for (size_t i = 0; i < transformers.size(); ++i) {
    if (!transformers[i]) continue;
    if (transformers[i]->roots.empty()) for_every_op_.push_back(i);
    for (const std::string& root : transformers[i]->roots) by_op_[root].push_back(i);
  }
}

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

const Node* Worklist::Next(size_t transformer) {
  auto& [nodes, position, waiting] = queues_[transformer];
  while (position < nodes.size()) {
    if (position + kLookahead < nodes.size()) Prefetch(nodes[position + kLookahead]);
    const Node* node = nodes[position++];
    waiting[node->id()] = false;
    if (!node->is_removed()) return node;
  }
  nodes.clear();
  position = 0;
  return nullptr;
}

void Worklist::Add(const Node* node) {
  if (!node || node->is_removed() || node->is_return() || IsInCallee(node->graph())) return;
  for (const size_t i : for_every_op_) queues_[i].Push(*node);
  if (const auto found = by_op_.find(node->op().name()); found != by_op_.end()) {
    for (const size_t i : found->second) queues_[i].Push(*node);
  }
}

void Worklist::Queue::Push(const Node& node) {
  if (node.id() >= waiting.size()) waiting.resize(2 * node.id() + 1);
  if (waiting[node.id()]) return;
  waiting[node.id()] = true;
  nodes.push_back(&node);
}

}  // namespace tenon::core
