#include "graph/ir/editor.h"

#include <algorithm>
#include <limits>

#include "absl/log/check.h"

namespace tenon::core {
namespace {

using Action = Editor::Edit::Action;

// Order keys: appending leaves a wide gap, and inserting takes a small part of one.
constexpr uint64_t kAppendGap = uint64_t{1} << 32;
constexpr uint64_t kInsertGap = uint64_t{1} << 16;
constexpr uint64_t kLastOrder = std::numeric_limits<uint64_t>::max();

}  // namespace

const Value* Editor::AddConstant(const Graph& home, std::string name, Tensor tensor) {
  Value& value = NewValue(Value::Role::kConstant, &home, std::move(name));
  value.tensor_ = std::make_shared<const Tensor>(std::move(tensor));
  Record({.action = Action::kAddConstant, .value = &value});
  return &value;
}

const Node& Editor::AddNode(Op op, absl::Span<const Value* const> inputs, int num_outputs,
                            const Node& before) {
  Node& node = NewNode(static_cast<int>(inputs.size()));
  node.op_ = std::move(op);
  for (int i = 0; i < num_outputs; ++i) AddOutput(node);
  Link(node, Mutable(before));
  Record({.action = Action::kLink, .node = &node});
  for (int i = 0; i < node.num_inputs(); ++i) SetInput(node, i, inputs[i]);
  return node;
}

void Editor::SetInput(const Node& node, int index, const Value* value) {
  if (node.input(index) == value) return;
  Record({.action = Action::kSetInput, .index = index, .node = &node, .value = node.input(index)});
  Point(Mutable(node).inputs_[index], value);
}

void Editor::Redirect(const Value& from, const Value* to) {
  while (&from != to && from.is_used()) {
    const Use& use = *from.uses().begin();
    SetInput(use.user(), use.index(), to);
  }
}

void Editor::SetOrigin(const Value& value, int origin) {
  Record({.action = Action::kSetOrigin, .index = value.origin(), .value = &value});
  Mutable(value).origin_ = origin;
}

void Editor::Rename(const Node& node, std::string name) {
  Record({.action = Action::kRename, .node = &node});
  if (journaled_) old_names_.push_back(node.name());
  Mutable(node).name_ = std::move(name);
}

void Editor::Move(const Node& node, const Node& before) {
  Record({.action = Action::kUnlink, .node = &node, .before = node.next()});
  Unlink(Mutable(node));
  Link(Mutable(node), Mutable(before));
  Record({.action = Action::kLink, .node = &node});
}

void Editor::Remove(const Node& node) {
  for (const Graph* graph : node.subgraphs()) {
    const Node& last = graph->return_node();
    for (int i = 0; i < last.num_inputs(); ++i) SetInput(last, i, nullptr);
    while (last.previous()) Remove(*last.previous());
  }
  for (int i = 0; i < node.num_inputs(); ++i) SetInput(node, i, nullptr);
  Record({.action = Action::kUnlink, .node = &node, .before = node.next()});
  Unlink(Mutable(node));
}

void Editor::UndoTo(size_t size) {
  for (; journal_.size() > size; journal_.pop_back()) {
    const Edit& edit = journal_.back();
    switch (edit.action) {
      case Action::kAddConstant:
        Release(*edit.value);
        break;
      case Action::kLink:
        Unlink(Mutable(*edit.node));
        break;
      case Action::kUnlink:
        Link(Mutable(*edit.node), Mutable(*edit.before));
        break;
      case Action::kSetInput:
        Point(Mutable(*edit.node).inputs_[edit.index], edit.value);
        break;
      case Action::kSetOrigin:
        Mutable(*edit.value).origin_ = edit.index;
        break;
      case Action::kRename:
        Mutable(*edit.node).name_ = std::move(old_names_.back());
        old_names_.pop_back();
        break;
    }
  }
}

const Graph& Editor::AddGraph(const Node* owner, GraphNotes notes) {
  Graph& graph = model_.graphs_.emplace_back();
  graph.id_ = model_.num_graphs() - 1;
  graph.owner_ = owner;
  Node& last = NewNode(static_cast<int>(notes.outputs.size()));
  last.graph_ = &graph;
  last.order_ = kLastOrder;
  last.removed_ = false;
  graph.first_ = graph.return_ = &last;
  graph.notes_ = std::move(notes);
  if (owner) Mutable(*owner).subgraphs_.push_back(&graph);
  return graph;
}

const Value* Editor::AddInput(const Graph& graph, std::string name) {
  Value& value = NewValue(Value::Role::kInput, &graph, std::move(name));
  value.index_ = static_cast<int>(graph.inputs().size());
  Mutable(graph).inputs_.push_back(&value);
  return &value;
}

const Value* Editor::AddOutput(const Node& node) {
  Value& output = NewValue(Value::Role::kOutput, nullptr, "");
  output.producer_ = &Mutable(node);
  output.index_ = node.num_outputs();
  Mutable(node).outputs_.push_back(&output);
  return &output;
}

void Editor::DeclareResults(const Graph& graph, std::vector<Declaration> results) {
  if (results.size() != graph.num_results())
    MakeSlots(Mutable(graph.return_node()), static_cast<int>(results.size()));
  Mutable(graph).notes_.outputs = std::move(results);
}

void Editor::SetName(const Node& node, std::string name, std::string extras) {
  Mutable(node).name_ = std::move(name);
  Mutable(node).extras_ = std::move(extras);
}

void Editor::SetOp(const Node& node, Op op) { Mutable(node).op_ = std::move(op); }

void Editor::Hide(const Node& node) { Mutable(node).op_.Hide(); }

void Editor::SetName(const Value& value, std::string name) {
  Mutable(value).name_ = std::move(name);
}

void Editor::Omit(const Value& output) { Mutable(output).omitted_ = true; }

void Editor::Declare(const Value& value, Declaration declaration) {
  Mutable(value).declaration_ = std::make_unique<Declaration>(std::move(declaration));
}

void Editor::SetDefault(const Value& input, Tensor tensor) {
  Mutable(input).tensor_ = std::make_shared<const Tensor>(std::move(tensor));
}

void Editor::SetStorage(const Value& value, Storage storage) {
  Mutable(value).storage_ = std::make_unique<Storage>(std::move(storage));
}

void Editor::Freeze(const Value& input) {
  CHECK(input.role() == Value::Role::kInput && input.tensor());
  std::vector<const Value*>& inputs = Mutable(input.graph()).inputs_;
  inputs.erase(inputs.begin() + input.index());
  for (int i = input.index(); i < inputs.size(); ++i) Mutable(*inputs[i]).index_ = i;
  Mutable(input).role_ = Value::Role::kConstant;
  Mutable(input).declaration_.reset();
}

void Editor::Release(const Value& constant) {
  CHECK(constant.is_constant());
  std::shared_ptr<const Tensor>& tensor = Mutable(constant).tensor_;
  tensor = constant.is_used()
               ? std::make_shared<const Tensor>(tensor->dtype(), tensor->shape(), nullptr, nullptr)
               : nullptr;
}

Node& Editor::NewNode(int num_inputs) {
  Node& node = model_.nodes_.emplace_back();
  node.id_ = model_.num_nodes() - 1;
  MakeSlots(node, num_inputs);
  return node;
}

void Editor::MakeSlots(Node& node, int num_inputs) {
  node.inputs_.resize(num_inputs);
  for (int i = 0; i < num_inputs; ++i) {
    CHECK(!node.inputs_[i].value_);
    node.inputs_[i].user_ = &node;
    node.inputs_[i].index_ = i;
  }
}

Value& Editor::NewValue(Value::Role role, const Graph* graph, std::string name) {
  Value& value = model_.values_.emplace_back();
  value.id_ = value.origin_ = model_.num_values() - 1;
  value.role_ = role;
  value.graph_ = graph;
  value.name_ = std::move(name);
  return value;
}

void Editor::Record(const Edit& edit) {
  if (journaled_) journal_.push_back(edit);
}

void Editor::Point(Use& use, const Value* value) {
  if (use.value_) {
    (use.previous_ ? use.previous_->next_ : use.value_->first_use_) = use.next_;
    if (use.next_) use.next_->previous_ = use.previous_;
  }
  use.value_ = value ? &Mutable(*value) : nullptr;
  use.previous_ = nullptr;
  use.next_ = value ? std::exchange(use.value_->first_use_, &use) : nullptr;
  if (use.next_) use.next_->previous_ = &use;
}

void Editor::Link(Node& node, Node& before) {
  node.graph_ = before.graph_;
  node.previous_ = std::exchange(before.previous_, &node);
  node.next_ = &before;
  (node.previous_ ? node.previous_->next_ : node.graph_->first_) = &node;
  node.removed_ = false;
  AssignOrder(node);
}

void Editor::Unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : node.graph_->first_) = node.next_;
  node.next_->previous_ = node.previous_;
  node.previous_ = node.next_ = nullptr;
  node.removed_ = true;
}

void Editor::AssignOrder(Node& node) {
  // Where the gap is used up, spread out the shortest run of nodes whose span exceeds the square
  // of its length. That keeps the amortized cost logarithmic at worst.
  uint64_t order = node.previous_ ? node.previous_->order_ : 0;
  uint64_t count = 2;
  const Node* end = node.next_;
  for (; end->next_ && end->order_ - order <= count * count; end = end->next_) ++count;
  const uint64_t widest = end->next_ && count == 2 ? kInsertGap : kAppendGap;
  const uint64_t step = std::min((end->order_ - order) / count, widest);
  for (Node* at = &node; at != end; at = at->next_) at->order_ = order += step;
}

}  // namespace tenon::core
