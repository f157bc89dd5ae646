// What an application can add: transformers, and operators with shape rules and kernels. Both are
// registered in a SessionOptions. What a callback throws ends the callback and becomes a violation
// or an error, as does a lack of memory in any function that it calls here.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/pattern.h"

namespace tenon {

// A transformer's answer: a Decline, or what the Rewriter gave for its last replacement.
class [[nodiscard]] Outcome {
 private:
  friend Access;
  friend Outcome Decline(std::string reason);
  Outcome(bool rewrote, std::string reason) : rewrote_(rewrote), reason_(std::move(reason)) {}

  bool rewrote_;
  std::string reason_;
};

// Only before the first edit.
inline Outcome Decline(std::string reason) { return {false, std::move(reason)}; }

// A subgraph of a new node. `build` makes its nodes with the Rewriter, and gives its results. Of
// the values that a loop carries, it knows only the element types.
struct Subgraph {
  std::string attribute;
  std::function<std::vector<Value>(const std::vector<Value>& inputs)> build;
};

// Edits the graph around one node. Edits apply at once, and are undone if the checker rejects the
// result. A request that makes no sense is a violation like any other.
class TENON_API Rewriter {
 public:
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;

  // The version that the model imports, or 0.
  int opset(std::string_view domain = {}) const;

  // The first request that made no sense.
  Status status() const;

  // Says that this rewrite only approximates what it replaces, as tanh does erf. Each element may
  // then be off by `tolerance` times its magnitude or times 1, whichever is more, and by what an
  // error of that size in the inputs would do. Without it, only rounding is allowed for.
  void DeclareTolerance(double tolerance);

  // New nodes go into the graph of this one, which at first is the one that the transformer was
  // brought. tenon keeps each graph in order.
  Node position() const;
  void InsertBefore(Node node);

  // Copies the elements, unless the tensor owns them.
  Value Constant(const Tensor& tensor);
  // Converts them as Cast does.
  Value Constant(const Tensor& tensor, DType dtype);
  // The element type that the operator wants for its input `i`, given those of `inputs` that are
  // not empty. kUnknown if that leaves a choice.
  DType InputType(std::string_view op_name, const std::vector<Value>& inputs, int i) const;

  // Adds a node and infers it. The operator is a standard one, another that tenon knows, such as
  // "com.microsoft.Gelu", or one that the options add or give a signature. The model imports its
  // domain if need be. An empty input is an omitted one.
  Node MakeNode(std::string_view op_name, const std::vector<Value>& inputs,
                const Attributes& attributes, int num_outputs);
  Value Make(std::string_view op_name, const std::vector<Value>& inputs,
             const Attributes& attributes = {}) {
    return MakeNode(op_name, inputs, attributes, 1).output(0);
  }

  // Makes the nodes of a formula. The parts that were matched stand for their values.
  Value Make(const Pattern& formula, const Match& match);
  // An If, a Loop or a Scan. It has as many outputs as its subgraphs' results call for.
  Node MakeControlFlow(std::string_view op_name, const std::vector<Value>& inputs,
                       const Attributes& attributes, const std::vector<Subgraph>& subgraphs);
  // A node like `node`, with a copy of its subgraphs, over these inputs.
  Node Copy(Node node, const std::vector<Value>& inputs);
  // Copies the nodes of `graph`, with `arguments` for its inputs, and gives their results.
  std::vector<Value> Copy(Graph graph, const std::vector<Value>& arguments);

  // For what this rewrite has made. By default a node or a value has the name of the one that it
  // replaces, and a node inherits the metadata. A name that is taken gets a suffix.
  void SetName(Node node, std::string_view name);
  void SetName(Value value, std::string_view name);
  void SetMetadata(Node node, std::string_view key, std::string_view value);

  // Redirects every use, in subgraphs and results too, to a value that must be equal. The new nodes
  // that compute it may read the old value, which inserts them after that.
  Outcome Replace(Value old_value, Value new_value);
  // The same for each output of `node`.
  Outcome Replace(Node node, const std::vector<Value>& new_values);
  // The same for one operand.
  Outcome SetInput(Node node, int i, Value value);

 private:
  friend Access;
  struct Impl;
  explicit Rewriter(Impl& impl) : impl_(impl) {}
  Impl& impl_;
};

// Looks at one node, and either declines or builds its replacement. tenon brings it the nodes of
// every graph, re-infers, checks, and repeats until nothing changes.
using Transformer = std::function<Outcome(Node, Rewriter&)>;

struct TransformerOptions {
  Stage stage = Stage::kFirst;
  std::string summary = {};  // for ListTransformers
};

// Whatever a rule leaves unset is unknown.
class TENON_API RuleContext {
 public:
  RuleContext(const RuleContext&) = delete;
  RuleContext& operator=(const RuleContext&) = delete;

  Op op() const;
  int num_inputs() const;
  bool has_input(int i) const;
  // Of an omitted input, nothing is known.
  Fact input(int i) const;
  int num_outputs() const;
  // With no shape, the rank is unknown. An output past num_outputs() is dropped.
  void SetOutput(int i, DType dtype, const std::optional<Dims>& shape);
  void SetOutput(int i, DType dtype, std::initializer_list<Dim> shape) {
    SetOutput(i, dtype, std::optional<Dims>(shape));
  }

  // These state what the node needs of its inputs. A requirement that cannot hold fails the node,
  // and one that may hold becomes a constraint on the model's inputs. `what` names the dims in a
  // message, as in "the inner dims". RequireEqual gives the better known of the two.
  Dim RequireEqual(Dim a, Dim b, std::string_view what);
  void RequireAtMost(Dim a, Dim b, std::string_view what);
  // NumPy's rule, which it also requires. Nothing if either rank is unknown.
  std::optional<Dims> Broadcast(const std::optional<Dims>& a, const std::optional<Dims>& b);

 private:
  friend Access;
  struct Impl;
  explicit RuleContext(Impl& impl) : impl_(impl) {}
  Impl& impl_;
};

// A pure function from the facts of a node's inputs to those of its outputs, given that the node
// succeeds. Any part of an input may be unknown. An error means that the node cannot succeed.
using ShapeRule = std::function<Status(RuleContext&)>;

// Before a kernel is called, its rule is applied to the real inputs. So the kernel may rely on what
// the rule requires, and an output that contradicts the rule is an error.
class TENON_API KernelContext {
 public:
  KernelContext(const KernelContext&) = delete;
  KernelContext& operator=(const KernelContext&) = delete;

  Op op() const;
  int num_inputs() const;
  // No tensor for an omitted input. One that is kept after this call gets a copy of the elements.
  const Tensor& input(int i) const;
  int num_outputs() const;

  // Makes output `i`, for the kernel to fill. Not for strings.
  Result<std::span<std::byte>> Output(int i, DType dtype, const Shape& shape);
  template <Element T>
  Result<std::span<T>> Output(int i, const Shape& shape) {
    const Result<std::span<std::byte>> bytes = Output(i, kDTypeOf<T>, shape);
    if (!bytes.ok()) return bytes.status();
    return std::span(reinterpret_cast<T*>(bytes->data()), bytes->size() / sizeof(T));
  }
  // Makes it of a finished tensor.
  Status SetOutput(int i, const Tensor& tensor);

 private:
  friend Access;
  struct Impl;
  explicit KernelContext(Impl& impl) : impl_(impl) {}
  Impl& impl_;
};

// Must make every output, and the same ones for the same inputs: tenon folds a node whose inputs
// are constant, and merges equal nodes. It may be called on several threads at once.
using Kernel = std::function<Status(KernelContext&)>;

}  // namespace tenon
