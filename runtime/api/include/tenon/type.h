// Element types, and the types of a model's values.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/status.h"

namespace tenon {

// One axis of a type: a number, a name or an expression over names, or neither.
struct Extent {
  Extent() = default;
  Extent(std::integral auto number) : size(static_cast<int64_t>(number)) {}
  Extent(const char* text) : name(text ? text : "") {}
  Extent(std::string text) : name(std::move(text)) {}

  int64_t size = -1;
  std::string name;

  friend bool operator==(const Extent&, const Extent&) = default;
};

struct Type {
  // kOther is a sparse tensor or a deeper nesting.
  enum class Kind : int32_t { kUnknown = 0, kTensor, kSequence, kOther, kMap, kMapSequence };

  Kind kind = Kind::kUnknown;
  bool optional = false;
  DType dtype = DType::kUnknown;
  // Nothing for an unknown rank. Of a sequence, that of each item.
  std::optional<std::vector<Extent>> shape;
  // Of a map, whose values are of `dtype`.
  DType key = DType::kUnknown;

  friend bool operator==(const Type&, const Type&) = default;
};

// "float[batch, 3]"
TENON_API std::string ToString(const Type& type);

// An input or an output of a model.
struct Port {
  std::string name;
  Type type;
  bool has_default = false;
};

}  // namespace tenon
