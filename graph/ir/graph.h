// The IR: a model is a tree of graphs in SSA form. Everything here is read-only; changes go
// through an Editor.
//
// A subgraph reads an outer value through an ordinary use, and a graph's results are the inputs of
// its return node. Code that follows uses therefore needs no case for either.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graph/base/stable_vector.h"
#include "graph/ir/op.h"
#include "graph/tensor/tensor.h"
#include "graph/tensor/type.h"

namespace tenon::core {

class Graph;
class Node;
class Value;

// Iterates over an intrusive list whose elements have next().
template <class T>
class Chain {
 public:
  struct Iterator {
    const T& operator*() const { return *at; }
    void operator++() { at = at->next(); }
    bool operator==(const Iterator&) const = default;
    const T* at;
  };

  Chain(const T* first, const T* end) : first_(first), end_(end) {}
  Iterator begin() const { return {first_}; }
  Iterator end() const { return {end_}; }

 private:
  const T* first_;
  const T* end_;
};

// What a file says of a name. `extras`, here and below, is the serialized remainder of a proto:
// the fields that tenon does not interpret, kept so that saving loses nothing.
struct Declaration {
  std::string name;
  Type type;
  std::string extras;
};

// How a file held a constant or an input's default.
struct Storage {
  enum class Form : uint8_t { kInitializer, kConstantNode, kSparseInitializer };

  Form form = Form::kInitializer;
  bool external = false;
  std::string extras;
};

// One operand slot of a node.
class Use {
 public:
  const Value* value() const { return value_; }
  const Node& user() const { return *user_; }
  int index() const { return index_; }
  const Use* next() const { return next_; }

 private:
  friend class Editor;
  Value* value_ = nullptr;
  Node* user_ = nullptr;
  Use* previous_ = nullptr;
  Use* next_ = nullptr;
  int index_ = 0;
};

class Value {
 public:
  enum class Role : uint8_t {
    kInput,     // of a graph; it may have a default, which does not make it a constant
    kConstant,  // visible in every graph of the model
    kOutput,    // of a node
  };

  // Dense and never reused, for side tables.
  int id() const { return id_; }
  // The id of the first value that stood in this place. It keys data-dependent dims.
  int origin() const { return origin_; }
  Role role() const { return role_; }
  bool is_constant() const { return role_ == Role::kConstant; }
  // An optional output that its node does not ask for.
  bool is_omitted() const { return omitted_; }
  const std::string& name() const { return name_; }

  // Null unless this is a node's output.
  const Node* producer() const { return producer_; }
  // The position among its node's outputs or its graph's inputs.
  int index() const { return index_; }
  // Where it is defined. For a constant, only where it would like to be saved.
  const Graph& graph() const;

  // The constant, or the input's default, or null.
  const std::shared_ptr<const Tensor>& tensor() const { return tensor_; }
  // Null if the file says nothing.
  const Declaration* declaration() const { return declaration_.get(); }
  const Storage* storage() const { return storage_.get(); }

  Chain<Use> uses() const { return {first_use_, nullptr}; }
  bool is_used() const { return first_use_ != nullptr; }
  bool has_one_use() const { return first_use_ && !first_use_->next(); }

 private:
  friend class Editor;
  int id_ = 0;
  int origin_ = 0;
  int index_ = 0;
  Role role_ = Role::kOutput;
  bool omitted_ = false;
  std::string name_;
  Node* producer_ = nullptr;
  const Graph* graph_ = nullptr;
  Use* first_use_ = nullptr;
  std::shared_ptr<const Tensor> tensor_;
  std::unique_ptr<Declaration> declaration_;
  std::unique_ptr<Storage> storage_;
};

class Node {
 public:
  // Dense and never reused, for side tables.
  int id() const { return id_; }
  const std::string& name() const { return name_; }
  const std::string& extras() const { return extras_; }
  const Op& op() const { return op_; }
  bool Is(std::string_view op_name) const { return op_.name() == op_name && !op_.is_hidden(); }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  // Null for an omitted input, and past the end.
  const Value* input(int i) const { return i < num_inputs() ? inputs_[i].value() : nullptr; }
  std::vector<const Value*> inputs() const;

  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  const Value* output(int i) const { return outputs_[i]; }
  absl::Span<const Value* const> outputs() const { return outputs_; }
  bool is_used() const;

  absl::Span<const Graph* const> subgraphs() const { return subgraphs_; }
  // The subgraph that the attribute holds, or null.
  const Graph* subgraph(std::string_view attribute) const;
  // The body of the function that this node calls, with its attributes bound, or null.
  const Graph* callee() const { return subgraph(""); }

  // A removed node remembers its graph, so that it still has a path.
  const Graph& graph() const { return *graph_; }
  bool is_removed() const { return removed_; }
  bool is_return() const { return !removed_ && next_ == nullptr; }
  const Node* next() const { return next_; }
  const Node* previous() const { return previous_; }
  // For two nodes of one graph. O(1).
  bool IsBefore(const Node& other) const { return order_ < other.order_; }
  // This node or the one that holds it, whichever is directly in `graph`. Null if none is.
  const Node* AncestorIn(const Graph& graph) const;

 private:
  friend class Editor;
  int id_ = 0;
  bool removed_ = true;
  uint64_t order_ = 0;
  Graph* graph_ = nullptr;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  Op op_;
  std::vector<Use> inputs_;  // not resized once set, since values point into it
  absl::InlinedVector<const Value*, 1> outputs_;
  std::vector<const Graph*> subgraphs_;
  std::string name_;
  std::string extras_;
};

// What a file says of a graph, beside its nodes and values.
struct GraphNotes {
  std::string attribute;  // that holds it; empty for the main graph and for a callee
  bool in_list = false;   // the attribute is a list of graphs
  std::string extras;
  std::vector<Declaration> outputs;  // one per result
};

class Graph {
 public:
  int id() const { return id_; }
  // The node that holds this graph. Null for the main graph.
  const Node* owner() const { return owner_; }
  bool is_callee() const { return owner_ && notes_.attribute.empty(); }
  const GraphNotes& notes() const { return notes_; }

  absl::Span<const Value* const> inputs() const { return inputs_; }
  // In an order in which they can run, without the return node.
  Chain<Node> nodes() const { return {first_, return_}; }
  const Node& return_node() const { return *return_; }
  int num_results() const { return return_->num_inputs(); }
  const Value* result(int i) const { return return_->input(i); }

 private:
  friend class Editor;
  int id_ = 0;
  const Node* owner_ = nullptr;
  Node* first_ = nullptr;
  Node* return_ = nullptr;
  std::vector<const Value*> inputs_;
  GraphNotes notes_;
};

// What a file says of a model, beside its graph.
struct ModelNotes {
  int64_t ir_version = 0;
  std::vector<std::pair<std::string, int>> opsets;  // the default domain is ""
  std::vector<std::pair<std::string, std::string>> metadata;
  std::string extras;  // includes the functions
};

// Owns all graphs, nodes and values. Their addresses are stable for as long as it lives, even
// after they are removed.
class Model {
 public:
  const Graph& graph() const { return graphs_[0]; }
  const ModelNotes& notes() const { return notes_; }
  ModelNotes& notes() { return notes_; }
  // 0 if the model does not import the domain.
  int opset(std::string_view domain = "") const;

  // Upper bounds of the ids.
  int num_graphs() const { return static_cast<int>(graphs_.size()); }
  int num_nodes() const { return static_cast<int>(nodes_.size()); }
  int num_values() const { return static_cast<int>(values_.size()); }
  const Value& value(int id) const { return values_[id]; }

  // The constants that have not been released, in the order of their creation.
  std::vector<const Value*> Constants() const;

 private:
  friend class Editor;
  StableVector<Graph> graphs_;
  StableVector<Node> nodes_;
  StableVector<Value> values_;
  ModelNotes notes_;
};

// A list that stays as it is while the graph is edited.
std::vector<const Node*> NodesOf(const Graph& graph);

// Visits the nodes of `graph` in order, each one followed by the nodes of its subgraphs.
void ForEachNode(const Graph& graph, absl::FunctionRef<void(const Node&)> visit);

// Visits the inputs of the node, and those of the nodes and the results in its subgraphs.
void ForEachRead(const Node& node, absl::FunctionRef<void(const Value&)> visit);

// Whether `user` may read `value`: it is defined earlier, in the same graph or one around it.
bool IsVisible(const Value& value, const Node& user);

// "main/If 'select'/then_branch/Slice 'corners'". A node with no name goes by its first output.
std::string Path(const Node& node);
std::string Path(const Graph& graph);

}  // namespace tenon::core
