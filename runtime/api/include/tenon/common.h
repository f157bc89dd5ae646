// The enums and plain structs that the library's own code shares with its API.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#define TENON_API __attribute__((visibility("default")))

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
  kFloat6E2M3,
  kFloat6E3M2,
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

// Each level includes those before it.
enum class Level : int32_t {
  kDisabled = 0,
  kBasic,     // eliminations and folding
  kExtended,  // fusions that the model's own opset can express
  kAll,       // operators that only tenon runs; a model that is saved stops at kExtended
};

// When one of the application's transformers runs.
enum class Stage : int32_t {
  kFirst = 0,  // in turns with the built-in ones, and before them
  kLast,       // once those have finished; after it, only unused nodes are removed
};

enum class Check : int32_t {
  kOff = 0,  // trusts every transformer, so that a faulty one may crash the process
  kTouched,  // each rewrite's structure, types, shapes and values
  kFull,     // also the whole model, inferred from scratch, after each transformer
  kNumeric,  // as kTouched, and the whole model is also run before and after
  kShapes,   // each rewrite's structure, types and shapes, but not its values
};

// An option that would help, as explanations and errors suggest it.
struct Remedy {
  enum class Kind : int32_t {
    kAssume = 0,
    kSetDim,
    kSetInputShape,
    kAddSignature,
    kFreezeInitializers
  };

  Kind kind = Kind::kAssume;
  std::string subject;  // the condition, the dim, the input or the operator
};

// What a saved model holds. Constant nodes and function bodies do not count.
struct ModelStats {
  std::map<std::string, int> ops;
  int64_t nodes = 0;
  int64_t weight_bytes = 0;
};

struct PassReport {
  std::string name;
  int64_t rewrites = 0;
  int64_t nodes_reinferred = 0;
  double milliseconds = 0;
};

// What a transformer did at one node.
struct Attempt {
  std::string transformer;
  std::string path;
  std::string reason;
};

// What a model says of itself.
struct Metadata {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t version = 0;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::map<std::string, std::string> properties;
};

}  // namespace tenon
