#include "graph/tensor/dtype.h"

#include <iterator>

namespace tenon::core {
namespace {

enum class Family : uint8_t { kOther, kFloat, kSigned, kUnsigned };

struct Traits {
  std::string_view name;
  int bits;
  Family family;
};

// Indexed by DType.
constexpr Traits kTraits[] = {
    {"?", 0, Family::kOther},
    {"float", 32, Family::kFloat},
    {"uint8", 8, Family::kUnsigned},
    {"int8", 8, Family::kSigned},
    {"uint16", 16, Family::kUnsigned},
    {"int16", 16, Family::kSigned},
    {"int32", 32, Family::kSigned},
    {"int64", 64, Family::kSigned},
    {"string", 8 * sizeof(std::string_view), Family::kOther},
    {"bool", 8, Family::kOther},
    {"float16", 16, Family::kFloat},
    {"double", 64, Family::kFloat},
    {"uint32", 32, Family::kUnsigned},
    {"uint64", 64, Family::kUnsigned},
    {"complex64", 64, Family::kOther},
    {"complex128", 128, Family::kOther},
    {"bfloat16", 16, Family::kFloat},
    {"float8e4m3fn", 8, Family::kFloat},
    {"float8e4m3fnuz", 8, Family::kFloat},
    {"float8e5m2", 8, Family::kFloat},
    {"float8e5m2fnuz", 8, Family::kFloat},
    {"uint4", 4, Family::kUnsigned},
    {"int4", 4, Family::kSigned},
    {"float4e2m1", 4, Family::kFloat},
    {"float8e8m0", 8, Family::kFloat},
    {"uint2", 2, Family::kUnsigned},
    {"int2", 2, Family::kSigned},
    {"float6e2m3", 6, Family::kFloat},
    {"float6e3m2", 6, Family::kFloat},
};

const Traits& TraitsOf(DType dtype) { return kTraits[static_cast<int>(dtype)]; }

}  // namespace

DType DTypeFromCode(int64_t code) {
  return code >= 0 && code < std::ssize(kTraits) ? static_cast<DType>(code) : DType::kUnknown;
}

DType DTypeFromName(std::string_view name) {
  for (int code = 0; code < std::ssize(kTraits); ++code) {
    if (kTraits[code].name == name) return static_cast<DType>(code);
  }
  return DType::kUnknown;
}

int BitWidth(DType dtype) { return TraitsOf(dtype).bits; }
bool IsFloat(DType dtype) { return TraitsOf(dtype).family == Family::kFloat; }
bool IsSignedInteger(DType dtype) { return TraitsOf(dtype).family == Family::kSigned; }
bool IsInteger(DType dtype) {
  return IsSignedInteger(dtype) || TraitsOf(dtype).family == Family::kUnsigned;
}

}  // namespace tenon::core

std::string_view tenon::Name(DType dtype) {
  return core::TraitsOf(core::DTypeFromCode(static_cast<int64_t>(dtype))).name;
}
