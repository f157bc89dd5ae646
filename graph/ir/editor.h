// The one channel through which a model changes, and the journal that undoes changes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/ir/graph.h"

namespace tenon::core {

// An editor keeps use lists and order keys right and checks nothing else: an edit may leave the
// graph invalid, so that the invariant checker can say how.
class Editor {
 public:
  struct Edit {
    enum class Action : uint8_t { kAddConstant, kLink, kUnlink, kSetInput, kSetOrigin, kRename };

    Action action;
    int index = 0;                 // kSetInput: the slot. kSetOrigin: the old origin
    const Node* node = nullptr;    // kLink, kUnlink, kSetInput, kRename
    const Node* before = nullptr;  // kUnlink: the node that followed
    const Value* value = nullptr;  // kSetInput: the old input. Otherwise the value concerned
  };

  enum class Journal : uint8_t { kOff, kOn };

  Editor(Model& model, Journal journal) : model_(model), journaled_(journal == Journal::kOn) {}

  const Model& model() const { return model_; }

  // The edits that can be undone.

  const Value* AddConstant(const Graph& home, std::string name, Tensor tensor);
  const Node& AddNode(Op op, absl::Span<const Value* const> inputs, int num_outputs,
                      const Node& before);
  void SetInput(const Node& node, int index, const Value* value);
  // Makes every use of `from` one of `to`.
  void Redirect(const Value& from, const Value* to);
  void SetOrigin(const Value& value, int origin);
  void Rename(const Node& node, std::string name);
  // `before` may be in another graph.
  void Move(const Node& node, const Node& before);
  // Also removes the nodes of its subgraphs, and drops every use that they and it make.
  void Remove(const Node& node);

  const std::vector<Edit>& journal() const { return journal_; }
  // Undoes edits, newest first, until `size` are left.
  void UndoTo(size_t size);

  // The edits that cannot: they build a model, or furnish something that was just added.

  // With no owner, adds the main graph. It gets a result for each of `notes.outputs`, not yet set.
  const Graph& AddGraph(const Node* owner, GraphNotes notes);
  const Value* AddInput(const Graph& graph, std::string name);
  const Value* AddOutput(const Node& node);
  // Their number may change only while no result is set.
  void DeclareResults(const Graph& graph, std::vector<Declaration> results);
  void SetName(const Node& node, std::string name, std::string extras = {});
  void SetName(const Value& value, std::string name);
  void SetOp(const Node& node, Op op);
  void Hide(const Node& node);  // see Op::Hide
  void Omit(const Value& output);
  void Declare(const Value& value, Declaration declaration);
  void SetDefault(const Value& input, Tensor tensor);
  void SetStorage(const Value& value, Storage storage);
  // Turns an input of the main graph into the constant that was its default.
  void Freeze(const Value& input);
  // Frees a constant. One that is in use keeps its type and shape, for a session that has packed
  // it.
  void Release(const Value& constant);

 private:
  Node& Mutable(const Node& node) { return model_.nodes_[node.id()]; }
  Value& Mutable(const Value& value) { return model_.values_[value.id()]; }
  Graph& Mutable(const Graph& graph) { return model_.graphs_[graph.id()]; }

  Node& NewNode(int num_inputs);
  static void MakeSlots(Node& node, int num_inputs);
  Value& NewValue(Value::Role role, const Graph* graph, std::string name);
  void Record(const Edit& edit);
  void Point(Use& use, const Value* value);
  static void Link(Node& node, Node& before);
  static void Unlink(Node& node);
  static void AssignOrder(Node& node);

  Model& model_;
  bool journaled_;
  std::vector<Edit> journal_;
  std::vector<std::string> old_names_;  // one for each kRename in the journal
};

}  // namespace tenon::core
