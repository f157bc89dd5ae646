#include "graph/ir/op.h"

#include "absl/hash/hash.h"

namespace tenon::core {

size_t Hash(const Attribute& attribute) {
  const auto hash = [&]<class T>(const T& value) -> size_t {
    if constexpr (std::is_same_v<T, Tensor>) {
      const bool has_bytes = value.has_data() && value.dtype() != DType::kString;
      return absl::HashOf(attribute.name, value.dtype(), has_bytes ? value.bytes() : "");
    } else if constexpr (std::is_same_v<T, Type> || std::is_same_v<T, std::monostate>) {
      return absl::HashOf(attribute.name);
    } else {
      return absl::HashOf(attribute.name, value);
    }
  };
  return std::visit(hash, attribute.value);
}

Op::Op(std::string_view domain, std::string_view type, int opset, Attributes attributes)
    : name_(domain.empty() ? std::string(type) : absl::StrCat(domain, ".", type)),
      domain_size_(static_cast<int>(domain.size())),
      opset_(opset),
      schema_(FindSchema(domain, type, opset)),
      attributes_(std::move(attributes)) {}

void Op::Hide() {
  is_hidden_ = true;
  schema_ = nullptr;
  definition_ = std::make_shared<const Definition>();
}

const Attribute* Op::FindAttribute(std::string_view name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

int64_t Op::Int(std::string_view name, int64_t fallback) const {
  const auto* value = Find<int64_t>(name);
  return value ? *value : fallback;
}

float Op::Float(std::string_view name, float fallback) const {
  const auto* value = Find<float>(name);
  return value ? *value : fallback;
}

std::string_view Op::String(std::string_view name, std::string_view fallback) const {
  const auto* value = Find<std::string>(name);
  return value ? *value : fallback;
}

Ints Op::IntList(std::string_view name, Ints fallback) const {
  if (const auto* value = Find<Ints>(name)) return *value;
  return fallback;
}

Tensor Op::AsTensor(std::string_view name) const {
  if (!Has(name)) return {};
  if (const auto* value = Find<Ints>(name)) return Tensor::Vector<int64_t>(*value);
  if (const auto* value = Find<int64_t>(name)) return Tensor::Scalar(*value);
  if (const auto* value = Find<float>(name)) return Tensor::Scalar(*value);
  if (const auto* value = Find<std::vector<float>>(name)) return Tensor::Vector<float>(*value);
  if (const auto* value = Find<Tensor>(name)) return *value;
  return {};
}

}  // namespace tenon::core
