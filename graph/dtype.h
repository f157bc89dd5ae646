// The element types of tensors.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::core {

// The numbers are those of ONNX's TensorProto.DataType.
enum class DType : uint8_t {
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

// kUnknown for a number or a name that ONNX does not define.
DType DTypeFromCode(int64_t code);
DType DTypeFromName(std::string_view name);

// The spelling of ONNX's text format, such as "float" or "int64".
std::string_view Name(DType dtype);

// The width of an element in memory. Types narrower than a byte are packed, low bits first.
int BitWidth(DType dtype);

bool IsFloat(DType dtype);
bool IsInteger(DType dtype);
bool IsSignedInteger(DType dtype);

template <class Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(Name(dtype));
}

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

}  // namespace tenon::core
