#include "transformers/pipeline/worklist.h"

#include "absl/base/prefetch.h"

namespace tenon::core {
namespace {

template <class T>
void Prefetch(const T* object) {
  for (size_t at = 0; at < sizeof(T); at += ABSL_CACHELINE_SIZE)
    absl::PrefetchToLocalCache(reinterpret_cast<const char*>(object) + at);
}

// In a large graph, waiting for a node's memory takes longer than declining it. Each step here
// reads what the one before has asked for.
void PrefetchAhead(absl::Span<const Node* const> nodes, const Inference& inference) {
  constexpr size_t kStep = 4;
  if (nodes.size() <= 3 * kStep) return;
  Prefetch(nodes[3 * kStep]);
  for (const Value* output : nodes[2 * kStep]->outputs().subspan(0, 1)) Prefetch(output);
  for (const Value* output : nodes[kStep]->outputs().subspan(0, 1))
    Prefetch(&inference.fact(output));
  if (const Value* input = nodes[kStep]->input(0)) Prefetch(input);
  if (const Value* input = nodes[kStep]->input(1)) Prefetch(input);
}

bool IsInCallee(const Graph& graph) {
  return graph.owner() && (graph.is_callee() || IsInCallee(graph.owner()->graph()));
}

}  // namespace

Worklist::Worklist(absl::Span<const Transformer* const> transformers, const Inference& inference)
    : inference_(&inference), queues_(transformers.size()) {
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
    PrefetchAhead(absl::MakeSpan(nodes).subspan(position), *inference_);
    const Node* node = nodes[position++];
    waiting[node->id()] = 0;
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
  if (std::exchange(waiting[node.id()], 1) == 0) nodes.push_back(&node);
}

}  // namespace tenon::core
