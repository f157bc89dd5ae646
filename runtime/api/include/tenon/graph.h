// Read-only views of a graph. They are as cheap as pointers, and valid only during the callback
// that got them; later they throw ExpiredHandle. An empty one answers every question with "no" or
// "unknown", so a chain such as `node.input(0).producer().Is("Relu")` needs no check on the way.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/dim.h"

namespace tenon {

struct Attribute {
  std::string name;
  std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
               std::vector<std::string>, Tensor>
      value;
};

using Attributes = std::vector<Attribute>;

// An operator with its attributes.
class TENON_API Op {
 public:
  // "Add" in the default domain, "com.example.Swish" in any other.
  std::string_view name() const;
  // The version of its domain that the model imports.
  int opset() const;

  // All but those that hold a graph, a type, a sparse tensor or a list of tensors.
  Attributes attributes() const;
  bool Has(std::string_view attribute) const;
  // The attribute, or else ONNX's default for it, if there is one.
  std::optional<Attribute> GetOrDefault(std::string_view attribute) const;
  // These give the fallback if the attribute is missing or of another type. ONNX's own defaults are
  // not filled in.
  int64_t GetInt(std::string_view attribute, int64_t fallback) const;
  float GetFloat(std::string_view attribute, float fallback) const;
  std::string GetString(std::string_view attribute, std::string_view fallback) const;
  // These give nothing.
  std::vector<int64_t> GetInts(std::string_view attribute) const;
  std::vector<float> GetFloats(std::string_view attribute) const;
  std::vector<std::string> GetStrings(std::string_view attribute) const;
  Tensor GetTensor(std::string_view attribute) const;

 private:
  friend Access;
  Referent referent_;
};

class Graph;
class Node;

class TENON_API Value {
 public:
  explicit operator bool() const { return referent_.pointer != nullptr; }
  friend bool operator==(const Value&, const Value&) = default;
  size_t hash() const { return reinterpret_cast<size_t>(referent_.pointer); }

  std::string_view name() const;
  // For a value that was there before this rewrite, as it was then.
  Fact fact() const;
  // Empty for an input or a constant.
  Node producer() const;
  // The graph that defines it. Empty for a constant, which every graph can read.
  Graph graph() const;
  // The nodes that read it, in subgraphs too, once for each operand.
  std::vector<Node> users() const;
  // Whether it is an output of the model or of a subgraph.
  bool is_result() const;
  // Being a result counts as a use.
  bool has_one_use() const;

 private:
  friend Access;
  Referent referent_;
};

class TENON_API Node {
 public:
  explicit operator bool() const { return referent_.pointer != nullptr; }
  friend bool operator==(const Node&, const Node&) = default;
  size_t hash() const { return reinterpret_cast<size_t>(referent_.pointer); }

  Op op() const;
  bool Is(std::string_view op_name) const;
  std::string_view name() const;
  std::map<std::string, std::string> metadata() const;
  // "main/If 'select'/then_branch/Slice 'corners'"
  std::string path() const;

  int num_inputs() const;
  // Empty for an omitted input, and out of range.
  Value input(int i) const;
  std::vector<Value> inputs() const;
  int num_outputs() const;
  Value output(int i) const;
  std::vector<Value> outputs() const;

  // The graph that it lies in.
  Graph graph() const;
  // The one that an attribute holds, such as "body" or "then_branch".
  Graph subgraph(std::string_view attribute) const;
  std::vector<Graph> subgraphs() const;

 private:
  friend Access;
  Referent referent_;
};

// The main graph, or a subgraph. Its nodes may read the values of the graphs around it.
class TENON_API Graph {
 public:
  explicit operator bool() const { return referent_.pointer != nullptr; }
  friend bool operator==(const Graph&, const Graph&) = default;
  size_t hash() const { return reinterpret_cast<size_t>(referent_.pointer); }

  // The node and the attribute that hold it. Empty for the main graph.
  Node owner() const;
  std::string_view attribute() const;

  std::vector<Value> inputs() const;
  // In an order in which they can run, without those of their subgraphs.
  std::vector<Node> nodes() const;
  std::vector<Value> results() const;

 private:
  friend Access;
  Referent referent_;
};

}  // namespace tenon
