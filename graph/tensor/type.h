// Types as a model file states them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor/dtype.h"

namespace tenon::core {

enum class Kind : uint8_t {
  kUnknown,
  kTensor,
  kSequence,  // of tensors
  kOther,     // a sparse tensor or a deeper nesting: carried along, never looked into
  kMap,       // to single elements
  kMapSequence,
  kNever,  // inference found that the value cannot be produced
};

inline bool HoldsMaps(Kind kind) { return kind == Kind::kMap || kind == Kind::kMapSequence; }

// A number, a name, or neither.
struct TypeDim {
  int64_t size = -1;
  std::string name;

  friend bool operator==(const TypeDim&, const TypeDim&) = default;
};

struct Type {
  Kind kind = Kind::kUnknown;
  bool optional = false;
  DType dtype = DType::kUnknown;
  std::optional<std::vector<TypeDim>> shape;  // of a sequence: that of each item
  DType key = DType::kUnknown;                // of a map, whose values are of `dtype`

  friend bool operator==(const Type&, const Type&) = default;
};

inline bool IsScalar(const Type& type) {
  return type.kind == Kind::kTensor && type.shape && type.shape->empty();
}

// "float[N, 3]", "float[]" for a scalar, "float[...]" for an unknown rank, "seq(float[?])",
// "map(string, float)".
std::string ToString(const Type& type);

}  // namespace tenon::core
