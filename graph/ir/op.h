// An operator with its attributes: all that a shape rule or a kernel may know of a node.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/ir/schema.h"
#include "graph/tensor/tensor.h"
#include "graph/tensor/type.h"

namespace tenon::core {

struct Attribute {
  // An attribute of a kind that tenon does not interpret has no value, only `extras`.
  using Payload = std::variant<std::monostate, int64_t, float, std::string, Ints,
                               std::vector<float>, std::vector<std::string>, Tensor, Type>;

  std::string name;
  Payload value;
  std::string extras;  // the rest of the AttributeProto, serialized

  friend bool operator==(const Attribute&, const Attribute&) = default;
};

// Of its name and its value.
size_t Hash(const Attribute& attribute);

using Attributes = std::vector<Attribute>;

// The domain of the fused operators that only tenon's executor has.
inline constexpr std::string_view kOwnDomain = "tenon";

struct Kernel;
struct Rule;

// What an application supplies for an operator of its own. Either part may be null.
struct Definition {
  const Rule* rule = nullptr;
  const Kernel* kernel = nullptr;
};

class Op {
 public:
  Op() = default;
  Op(std::string_view domain, std::string_view type, int opset, Attributes attributes = {});

  // "Add" in the default domain, "com.microsoft.Gelu" in any other.
  const std::string& name() const { return name_; }
  std::string_view domain() const { return std::string_view(name_).substr(0, domain_size_); }
  std::string_view type() const {
    return std::string_view(name_).substr(domain_size_ == 0 ? 0 : domain_size_ + 1);
  }
  // The version of its domain that the model imports.
  int opset() const { return opset_; }
  // Null outside the standard.
  const Schema* schema() const { return schema_; }
  const Attributes& attributes() const { return attributes_; }
  // Null unless the application defines it. Empty if it is hidden.
  const Definition* definition() const { return definition_.get(); }
  void Define(std::shared_ptr<const Definition> definition) { definition_ = std::move(definition); }

  // Makes it an unknown operator, whatever its name: it has an attribute or a signature that
  // tenon's rule and kernel would not heed.
  void Hide();
  bool is_hidden() const { return is_hidden_; }
  // Whether it is of an opset that is newer than tenon, and may mean something else there. Since
  // opset 7, only operators that have attributes have changed their meaning.
  bool may_have_changed() const {
    return opset_ > LastOpset(domain()) && (!schema_ || !schema_->attributes.empty());
  }

  // Null if the attribute is missing or of another type.
  template <class T>
  const T* Find(std::string_view name) const {
    const Attribute* attribute = FindAttribute(name);
    return attribute ? std::get_if<T>(&attribute->value) : nullptr;
  }
  bool Has(std::string_view name) const { return FindAttribute(name) != nullptr; }
  int64_t Int(std::string_view name, int64_t fallback) const;
  bool Flag(std::string_view name, bool fallback = false) const { return Int(name, fallback) != 0; }
  float Float(std::string_view name, float fallback) const;
  std::string_view String(std::string_view name, std::string_view fallback) const;
  Ints IntList(std::string_view name, Ints fallback = {}) const;
  // Empty if it is missing.
  template <class T>
  absl::Span<const T> List(std::string_view name) const {
    const auto* list =
        Find<std::conditional_t<std::is_same_v<T, int64_t>, Ints, std::vector<T>>>(name);
    return list ? absl::MakeConstSpan(*list) : absl::Span<const T>();
  }

  // The attribute, or else the default that ONNX's schema states, or else no value.
  Attribute::Payload ValueOrDefault(std::string_view name) const;

  // A numeric attribute as the tensor that later opsets take in its place, or no tensor. Rules,
  // kernels and transformers reach it through their Param().
  Tensor AsTensor(std::string_view name) const;

  friend bool operator==(const Op&, const Op&) = default;

 private:
  const Attribute* FindAttribute(std::string_view name) const;

  std::string name_;
  int domain_size_ = 0;
  int opset_ = 0;
  bool is_hidden_ = false;
  const Schema* schema_ = nullptr;
  std::shared_ptr<const Definition> definition_;
  Attributes attributes_;
};

}  // namespace tenon::core
