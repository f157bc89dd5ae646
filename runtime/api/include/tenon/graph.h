// Read-only views of a graph. They are as cheap as pointers, and valid only during the callback
// that got them. An empty one answers every question with "no" or "unknown", so a chain such as
// `node.input(0).producer().Is("Relu")` needs no check on the way.
#pragma once

#include <cstdint>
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
  const void* op_ = nullptr;
};

class Node;

class TENON_API Value {
 public:
  explicit operator bool() const { return value_ != nullptr; }
  friend bool operator==(const Value& a, const Value& b) { return a.value_ == b.value_; }

  std::string_view name() const;
  // For a value that was there before this rewrite, as it was then.
  Fact fact() const;
  // Empty for an input or a constant.
  Node producer() const;
  // The nodes that read it, in subgraphs too, once for each operand.
  std::vector<Node> users() const;
  // Whether it is an output of the model or of a subgraph.
  bool is_result() const;
  // Being a result counts as a use.
  bool has_one_use() const;

 private:
  friend Access;
  const void* value_ = nullptr;
  const void* rewriter_ = nullptr;
};

class TENON_API Node {
 public:
  explicit operator bool() const { return node_ != nullptr; }
  friend bool operator==(const Node& a, const Node& b) { return a.node_ == b.node_; }

  Op op() const;
  bool Is(std::string_view op_name) const;
  // "main/If 'select'/then_branch/Slice 'corners'"
  std::string path() const;

  int num_inputs() const;
  // Empty for an omitted input, and out of range.
  Value input(int i) const;
  std::vector<Value> inputs() const;
  int num_outputs() const;
  Value output(int i) const;

 private:
  friend Access;
  const void* node_ = nullptr;
  const void* rewriter_ = nullptr;
};

}  // namespace tenon
