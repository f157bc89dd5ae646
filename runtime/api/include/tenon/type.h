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

// The numbers are those of ONNX's TensorProto.DataType.
enum class DType : int32_t {
  kUnknown = 0,
  kFloat,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kDouble,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
  kFloat8E4M3Fn,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kUint4,
  kInt4,
  kFloat4E2M1,
  kFloat8E8M0,
  kUint2,
  kInt2,
};

// As in ONNX's text format: "float", "int64".
TENON_API std::string_view Name(DType dtype);

// The element type that a C++ type stands for.
template <class T>
inline constexpr DType kDTypeOf = DType::kUnknown;
// clang-format off
template <> inline constexpr DType kDTypeOf<float> = DType::kFloat;
template <> inline constexpr DType kDTypeOf<double> = DType::kDouble;
template <> inline constexpr DType kDTypeOf<bool> = DType::kBool;
template <> inline constexpr DType kDTypeOf<int8_t> = DType::kInt8;
template <> inline constexpr DType kDTypeOf<int16_t> = DType::kInt16;
template <> inline constexpr DType kDTypeOf<int32_t> = DType::kInt32;
template <> inline constexpr DType kDTypeOf<int64_t> = DType::kInt64;
template <> inline constexpr DType kDTypeOf<uint8_t> = DType::kUint8;
template <> inline constexpr DType kDTypeOf<uint16_t> = DType::kUint16;
template <> inline constexpr DType kDTypeOf<uint32_t> = DType::kUint32;
template <> inline constexpr DType kDTypeOf<uint64_t> = DType::kUint64;
template <> inline constexpr DType kDTypeOf<std::string_view> = DType::kString;
// clang-format on

template <class T>
concept Element = (kDTypeOf<T> != DType::kUnknown);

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
  // kOther is a map, a sparse tensor or a deeper nesting.
  enum class Kind : int32_t { kUnknown = 0, kTensor, kSequence, kOther };

  Kind kind = Kind::kUnknown;
  bool optional = false;
  DType dtype = DType::kUnknown;
  // Nothing for an unknown rank. Of a sequence, that of each item.
  std::optional<std::vector<Extent>> shape;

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
