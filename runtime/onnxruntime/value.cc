#include "runtime/onnxruntime/value.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "runtime/onnxruntime/memory.h"
#include "runtime/onnxruntime/type_info.h"

namespace tenon::ort {
namespace {

using Kind = Type::Kind;

// The position of each distinct key, in the keys' ascending order.
std::vector<size_t> SortKeys(const MutableTensor& keys) {
  const auto number = [&](size_t i) {
    int64_t key = 0;
    std::memcpy(&key, &keys.bytes[i * sizeof(key)], sizeof(key));
    return key;
  };
  const auto less = [&](size_t a, size_t b) {
    return keys.dtype == DType::kString ? keys.strings[a] < keys.strings[b] : number(a) < number(b);
  };
  std::vector<size_t> order(CountElements(keys.shape));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), less);
  const auto equal = [&](size_t a, size_t b) { return !less(a, b); };
  order.erase(std::unique(order.begin(), order.end(), equal), order.end());
  return order;
}

// A vector of the elements at `offset` plus each position.
OrtValue Gather(const MutableTensor& from, std::span<const size_t> positions, size_t offset = 0) {
  OrtValue value = AllocateTensor(DefaultAllocator(), from.dtype, {std::ssize(positions)});
  MutableTensor& to = *value.tensor;
  const size_t width = BitWidth(from.dtype) / 8;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (from.dtype == DType::kString) {
      to.strings[i] = from.strings[offset + positions[i]];
    } else {
      std::memcpy(&to.bytes[i * width], &from.bytes[(offset + positions[i]) * width], width);
    }
  }
  return value;
}

// A map for each row of `values`. They share their keys.
OrtValue MakeMapSequence(const MutableTensor& keys, const MutableTensor& values) {
  const std::vector<size_t> order = SortKeys(keys);
  const OrtValue sorted = Gather(keys, order);
  OrtValue maps{.kind = Kind::kMapSequence, .dtype = values.dtype, .key = keys.dtype};
  for (int64_t row = 0; row < values.shape[0]; ++row) {
    maps.items.push_back(
        {.kind = Kind::kMap, .items = {sorted, Gather(values, order, row * values.shape[1])}});
  }
  return maps;
}

Tensor ToTensor(const MutableTensor& tensor) {
  if (tensor.dtype == DType::kString) return Tensor::Copy(tensor.shape, tensor.strings);
  const std::span<const std::byte> bytes = tensor.bytes;
  const size_t alignment = std::clamp(BitWidth(tensor.dtype) / 8, 1, 8);
  if (std::bit_cast<uintptr_t>(bytes.data()) % alignment == 0)
    return Tensor::View(tensor.dtype, tensor.shape, bytes.data(), bytes.size());
  // tenon's kernels need aligned elements, and onnxruntime's callers need not give them.
  const std::vector<std::byte> aligned(bytes.begin(), bytes.end());
  return Tensor::View(tensor.dtype, tensor.shape, aligned.data(), aligned.size()).Clone();
}

MutableTensor FromTensor(Tensor tensor) {
  MutableTensor result{tensor.dtype(), tensor.shape()};
  if (result.dtype == DType::kString) {
    for (const std::string_view text : tensor.values<std::string_view>())
      result.strings.emplace_back(text);
  } else {
    result.bytes = Take(tensor.MutableBytes());
    result.owner = std::make_shared<Tensor>(std::move(tensor));
  }
  return result;
}

}  // namespace

int BitWidth(DType dtype) {
  using enum DType;
  switch (dtype) {
    case kString:
      return 0;
    case kUint2:
    case kInt2:
      return 2;
    case kUint4:
    case kInt4:
    case kFloat4E2M1:
      return 4;
    case kUint16:
    case kInt16:
    case kFloat16:
    case kBfloat16:
      return 16;
    case kUint32:
    case kInt32:
    case kFloat:
      return 32;
    case kUint64:
    case kInt64:
    case kDouble:
    case kComplex64:
      return 64;
    case kComplex128:
      return 128;
    default:
      return 8;
  }
}

size_t ByteSize(DType dtype, const Shape& shape) {
  return (CountElements(shape) * BitWidth(dtype) + 7) / 8;
}

OrtValue ValueOf(MutableTensor tensor) {
  return {Kind::kTensor, std::make_shared<MutableTensor>(std::move(tensor))};
}

OrtValue AllocateTensor(OrtAllocator& allocator, DType dtype, const Shape& shape) {
  MutableTensor tensor{dtype, shape};
  if (dtype == DType::kString) {
    tensor.strings.resize(CountElements(shape));
  } else {
    const size_t size = ByteSize(dtype, shape);
    tensor.owner.reset(AllocateBytes(allocator, size), Deallocate(allocator));
    tensor.bytes = {static_cast<std::byte*>(tensor.owner.get()), size};
  }
  return ValueOf(std::move(tensor));
}

OrtValue MakeMap(const MutableTensor& keys, const MutableTensor& values) {
  Require(keys.dtype == DType::kInt64 || keys.dtype == DType::kString,
          "a map's keys are int64 or strings, not ", Name(keys.dtype));
  Require(BitWidth(values.dtype) % 8 == 0, "a map's values cannot be ", Name(values.dtype));
  const size_t num_keys = CountElements(keys.shape);
  const size_t num_values = CountElements(values.shape);
  Require(num_keys == num_values, "there are ", num_keys, " keys and ", num_values, " values");
  const std::vector<size_t> order = SortKeys(keys);
  return {.kind = Kind::kMap, .items = {Gather(keys, order), Gather(values, order)}};
}

OrtValue Clone(const OrtValue& value, OrtAllocator& allocator) {
  if (!value.tensor) {
    OrtValue copy = value;
    for (OrtValue& item : copy.items) item = Clone(item, allocator);
    return copy;
  }
  const MutableTensor& tensor = *value.tensor;
  OrtValue copy = AllocateTensor(allocator, tensor.dtype, tensor.shape);
  std::ranges::copy(tensor.bytes, copy.tensor->bytes.begin());
  copy.tensor->strings = tensor.strings;
  return copy;
}

Type TypeOf(const OrtValue& value) {
  Type type{.kind = value.kind, .dtype = value.dtype, .key = value.key};
  if (value.kind == Kind::kTensor) {
    type.dtype = value.tensor->dtype;
    type.shape.emplace(value.tensor->shape.begin(), value.tensor->shape.end());
  } else if (value.kind == Kind::kMap) {
    type.key = value.items[0].tensor->dtype;
    type.dtype = value.items[1].tensor->dtype;
  }
  return type;
}

Datum ToDatum(const OrtValue& value) {
  if (value.kind == Kind::kUnknown) return {};
  if (value.kind == Kind::kTensor) return ToTensor(*value.tensor);
  if (value.kind == Kind::kMapSequence)
    Fail(ORT_NOT_IMPLEMENTED, "an input cannot be a sequence of maps");
  std::vector<Tensor> items;
  for (const OrtValue& item : value.items) items.push_back(ToTensor(*item.tensor));
  return value.kind == Kind::kMap ? Datum::Map(items[0], items[1]) : Datum::Sequence(items);
}

OrtValue FromDatum(Datum datum, const Type& type) {
  if (datum.is_absent()) return {};
  if (datum.is_map()) {
    const MutableTensor keys = FromTensor(datum.keys());
    const MutableTensor values = FromTensor(datum.tensor());
    return values.shape.size() == 2 ? MakeMapSequence(keys, values) : MakeMap(keys, values);
  }
  const bool is_sequence = datum.is_sequence();
  std::vector<Tensor> tensors = is_sequence ? datum.sequence() : std::vector{datum.tensor()};
  datum = {};  // or it would share the elements, and they would be copied
  if (!is_sequence) return ValueOf(FromTensor(std::move(tensors[0])));
  OrtValue sequence{.kind = Kind::kSequence,
                    .dtype = tensors.empty() ? type.dtype : tensors[0].dtype()};
  for (Tensor& tensor : tensors) sequence.items.push_back(ValueOf(FromTensor(std::move(tensor))));
  return sequence;
}

}  // namespace tenon::ort
