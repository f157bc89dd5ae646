// What is known of a value, given that it is produced at all.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/tensor/tensor.h"
#include "graph/tensor/type.h"
#include "inference/algebra/dim.h"

namespace tenon::core {

// The most elements that a tensor may have for inference to follow each of them.
inline constexpr int64_t kMaxContents = 64;

// An optional is described as its content would be, with this beside it.
enum class Presence : uint8_t { kNotOptional, kMaybe, kPresent, kAbsent };

struct Fact {
  static Fact OfTensor(DType dtype, std::optional<Dims> shape = std::nullopt) {
    return {.kind = Kind::kTensor, .dtype = dtype, .shape = std::move(shape)};
  }
  static Fact OfConstant(std::shared_ptr<const Tensor> tensor);
  // Dims that are not numbers become whatever `resolve` makes of them, given their axis.
  static Fact OfType(const Type& type, absl::FunctionRef<Dim(const TypeDim&, int)> resolve);
  static Fact Never() { return {.kind = Kind::kNever}; }

  bool is_never() const { return kind == Kind::kNever; }
  bool is_tensor() const { return kind == Kind::kTensor && presence == Presence::kNotOptional; }
  // Every dim is a number, or an expression over the inputs' dims.
  bool is_exact() const;
  // -1 if it is unknown.
  int rank() const { return shape ? static_cast<int>(shape->size()) : -1; }

  // The shape of a tensor whose dims are all numbers.
  std::optional<Shape> StaticShape() const;
  // The elements of a tensor that is not large and has a static shape, each known or not.
  std::optional<Dims> Elements() const;
  // The one element of a tensor, or unknown.
  Dim Scalar() const;
  // The whole value, if every element is known. Otherwise no tensor.
  Tensor AsTensor() const;

  friend bool operator==(const Fact& a, const Fact& b);

  Kind kind = Kind::kUnknown;
  Presence presence = Presence::kNotOptional;
  DType dtype = DType::kUnknown;
  // Nothing for an unknown rank. Of a sequence: what all its items have in common.
  std::optional<Dims> shape;

  // The elements of a small tensor in row-major order, or empty if none is known. Booleans are 0
  // and 1. A float is known only where it is a size, or a fraction of sizes.
  std::vector<Dim> contents;
  // The value, if it is known and `contents` cannot say all of it.
  std::shared_ptr<const Tensor> constant;

  // Of a sequence: its length, and each item's shape if all are known.
  Dim length;
  std::vector<Dims> items;

  DType key = DType::kUnknown;  // of a map
};

// What holds of a value that is one or the other. They must be of one type, or never produced.
Fact Join(const Fact& a, const Fact& b);
std::optional<Dims> JoinShapes(const std::optional<Dims>& a, const std::optional<Dims>& b);

// Whether the two are known to be of different kinds or element types.
bool TypesConflict(const Fact& a, const Fact& b);

// Visits the dims, the contents, the length and the items' dims.
void ForEachDim(Fact& fact, absl::FunctionRef<void(Dim&)> visit);
void ForEachDim(const Fact& fact, absl::FunctionRef<void(const Dim&)> visit);

Type ToType(const Fact& fact, OpaqueNames name_of);
// With "?" for every opaque symbol.
Type ToType(const Fact& fact);
// "float[N, 4]"
std::string ToString(const Fact& fact);

}  // namespace tenon::core
