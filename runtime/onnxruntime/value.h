// The data that goes into a run and comes out of it. Unlike tenon's, it can be changed in place.
#pragma once

#include <memory>
#include <vector>

#include "runtime/onnxruntime/boundary.h"
#include "tenon/tensor.h"

namespace tenon::ort {

// A row-major array.
struct MutableTensor {
  DType dtype = DType::kUnknown;
  Shape shape;
  std::span<std::byte> bytes;        // unless it holds strings
  std::shared_ptr<void> owner;       // of the bytes, unless they are the caller's
  std::vector<std::string> strings;  // as GetTensorMutableData must lend them
};

// 0 for strings.
int BitWidth(DType dtype);
// Throws for a shape that no tensor can have.
size_t ByteSize(DType dtype, const Shape& shape);

}  // namespace tenon::ort

// A tensor, a sequence, a map, or an absent optional. Copies share their tensors.
struct OrtValue {
  using Kind = tenon::Type::Kind;

  Kind kind = Kind::kUnknown;
  std::shared_ptr<tenon::ort::MutableTensor> tensor;
  // A sequence's items, or a map's keys in ascending order and its values.
  std::vector<OrtValue> items;
  // Of a sequence's items, which it has even if it is empty.
  tenon::DType dtype = tenon::DType::kUnknown;
  tenon::DType key = tenon::DType::kUnknown;
};

namespace tenon::ort {

OrtValue ValueOf(MutableTensor tensor);
// Numbers are left uninitialized, and strings empty.
OrtValue AllocateTensor(OrtAllocator& allocator, DType dtype, const Shape& shape);
// Copies both. Of keys that are equal, the first stays.
OrtValue MakeMap(const MutableTensor& keys, const MutableTensor& values);
// A copy that shares nothing.
OrtValue Clone(const OrtValue& value, OrtAllocator& allocator);

Type TypeOf(const OrtValue& value);

// The result may refer to the value's memory.
Datum ToDatum(const OrtValue& value);
// Takes the elements without a copy if nothing else has them. `type` is the output's.
OrtValue FromDatum(Datum datum, const Type& type);

}  // namespace tenon::ort
