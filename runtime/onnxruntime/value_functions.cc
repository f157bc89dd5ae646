// The functions that make, read and fill an OrtValue.
#include <cstring>

#include "runtime/onnxruntime/memory.h"
#include "runtime/onnxruntime/type_info.h"
#include "runtime/onnxruntime/value.h"

namespace tenon::ort {
namespace {

using Kind = Type::Kind;

std::string Describe(const OrtValue& value) {
  return value.kind == Kind::kUnknown ? "absent" : ToString(TypeOf(value));
}

MutableTensor& TensorOf(const OrtValue& value) {
  if (!value.tensor) Fail(ORT_INVALID_ARGUMENT, "the value is ", Describe(value), ", not a tensor");
  return *value.tensor;
}

MutableTensor& NumbersOf(const OrtValue& value) {
  Require(TensorOf(value).dtype != DType::kString, "the tensor holds strings, not numbers");
  return *value.tensor;
}

std::vector<std::string>& StringsOf(const OrtValue& value) {
  const DType dtype = TensorOf(value).dtype;
  Require(dtype == DType::kString, "the tensor holds ", Name(dtype), ", not strings");
  return value.tensor->strings;
}

std::string& StringAt(const OrtValue& value, size_t index) {
  std::vector<std::string>& strings = StringsOf(value);
  Require(index < strings.size(), "there is no string ", index, " among ", strings.size());
  return strings[index];
}

const std::vector<OrtValue>& ItemsOf(const OrtValue& value) {
  if (value.kind == Kind::kUnknown || value.kind == Kind::kTensor)
    Fail(ORT_INVALID_ARGUMENT, "the value is ", Describe(value), ", not a sequence or a map");
  return value.items;
}

void* DataOf(MutableTensor& tensor) {
  if (tensor.dtype == DType::kString) return tensor.strings.data();
  return tensor.bytes.data();
}

size_t TotalLength(std::span<const std::string> strings) {
  size_t length = 0;
  for (const std::string& text : strings) length += text.size();
  return length;
}

void RequireRoom(const void* buffer, size_t room, size_t needed) {
  Require(room >= needed, "the buffer has ", room, " bytes, and needs ", needed);
  Require(buffer || needed == 0, "the buffer is null");
}

Shape ShapeOf(const int64_t* dims, size_t rank) {
  const std::span sizes = ArrayOf(dims, rank, "dims");
  return {sizes.begin(), sizes.end()};
}

// The memory may be larger than the tensor.
OrtValue View(void* data, size_t room, const Shape& shape, ONNXTensorElementDataType type) {
  const DType dtype = ToDType(type);
  Require(dtype != DType::kString, "a tensor of strings must be made with CreateTensorAsOrtValue");
  const size_t size = ByteSize(dtype, shape);
  RequireRoom(data, room, size);
  return ValueOf({dtype, shape, {static_cast<std::byte*>(data), size}});
}

OrtValue MakeSequence(std::span<const OrtValue* const> items) {
  Require(!items.empty(), "a sequence takes its type from its items, and has none");
  const Type first = TypeOf(*items[0]);
  Require(first.kind == Kind::kTensor || first.kind == Kind::kMap,
          "a sequence's items are tensors or maps, not ", Describe(*items[0]));
  OrtValue sequence{.kind = first.kind == Kind::kMap ? Kind::kMapSequence : Kind::kSequence,
                    .dtype = first.dtype,
                    .key = first.key};
  for (const OrtValue* item : items) {
    const Type type = TypeOf(*item);
    if (type.kind != first.kind || type.dtype != first.dtype || type.key != first.key) {
      Fail(ORT_INVALID_ARGUMENT, "a sequence cannot hold both ", ToString(first), " and ",
           Describe(*item));
    }
    sequence.items.push_back(*item);
  }
  return sequence;
}

void DefineQueries(OrtApi& api) {
  SLOT(HasValue) = [](const OrtValue& value, int& out) { out = value.kind != Kind::kUnknown; };
  SLOT(IsTensor) = [](const OrtValue& value, int& out) { out = value.kind == Kind::kTensor; };
  SLOT(IsSparseTensor) = [](const OrtValue&, int& out) { out = 0; };
  SLOT(GetValueType) = [](const OrtValue& value, ONNXType& out) {
    out = OnnxTypeOf({.kind = value.kind});
  };
  SLOT(GetTypeInfo) = [](const OrtValue& value, OrtTypeInfo*& out) {
    out = NewTypeInfo(TypeOf(value));
  };
  SLOT(GetTensorTypeAndShape) = [](const OrtValue& value, OrtTensorTypeAndShapeInfo*& out) {
    TensorOf(value);
    out = NewTensorInfo(TypeOf(value));
  };
  SLOT(GetTensorElementTypeAndShapeDataReference) = [](const OrtValue& value,
                                                       ONNXTensorElementDataType& type,
                                                       const int64_t*& dims, size_t& rank) {
    const MutableTensor& tensor = TensorOf(value);
    type = FromDType(tensor.dtype);
    rank = tensor.shape.size();
    dims = rank > 0 ? tensor.shape.data() : nullptr;
  };
  SLOT(GetTensorMemoryInfo) = [](const OrtValue& value, const OrtMemoryInfo*& out) {
    TensorOf(value);
    out = &kCpuMemory;
  };
}

void DefineTensors(OrtApi& api) {
  SLOT(CreateTensorAsOrtValue) = [](OrtAllocator& allocator, const int64_t* dims, size_t rank,
                                    ONNXTensorElementDataType type, OrtValue*& out) {
    out = new OrtValue(AllocateTensor(allocator, ToDType(type), ShapeOf(dims, rank)));
  };
  SLOT(CreateTensorWithDataAsOrtValue) = [](const OrtMemoryInfo&, void* data, size_t bytes,
                                            const int64_t* dims, size_t rank,
                                            ONNXTensorElementDataType type, OrtValue*& out) {
    out = new OrtValue(View(data, bytes, ShapeOf(dims, rank), type));
  };
  SLOT(CreateTensorWithDataAndDeleterAsOrtValue) = [](OrtAllocator& deleter, void* data,
                                                      size_t bytes, const int64_t* dims,
                                                      size_t rank, ONNXTensorElementDataType type,
                                                      OrtValue*& out) {
    auto value = std::make_unique<OrtValue>(View(data, bytes, ShapeOf(dims, rank), type));
    // After a failure the data is still the caller's, so it is adopted last.
    auto owner = std::make_shared<std::unique_ptr<void, Deallocate>>(nullptr, Deallocate(deleter));
    owner->reset(data);
    value->tensor->owner = std::move(owner);
    out = value.release();
  };

  SLOT(GetTensorData) = [](const OrtValue& value, const void*& out) {
    out = DataOf(TensorOf(value));
  };
  SLOT(GetTensorMutableData) = [](OrtValue& value, void*& out) { out = DataOf(TensorOf(value)); };
  SLOT(GetTensorSizeInBytes) = [](const OrtValue& value, size_t& out) {
    out = NumbersOf(value).bytes.size();
  };
  SLOT(TensorAt) = [](OrtValue& value, const int64_t* location, size_t rank, void*& out) {
    const MutableTensor& tensor = NumbersOf(value);
    Require(BitWidth(tensor.dtype) >= 8, "an element of ", Name(tensor.dtype), " has no address");
    Require(rank == tensor.shape.size(), "there are ", rank, " indices for a rank of ",
            tensor.shape.size());
    size_t offset = 0;
    for (size_t axis = 0; const int64_t index : ArrayOf(location, rank, "indices")) {
      const int64_t size = tensor.shape[axis++];
      Require(index >= 0 && index < size, "the index ", index, " is outside a dim of ", size);
      offset = offset * size + index;
    }
    out = &tensor.bytes[offset * (BitWidth(tensor.dtype) / 8)];
  };
  SLOT(CopyTensors) = [](const OrtEnv*, const OrtValue* const* sources, OrtValue* const* targets,
                         OrtSyncStream*, size_t count) {
    const std::span from = ArrayOf(sources, count, "sources");
    const std::span to = ArrayOf(targets, count, "targets");
    for (size_t i = 0; i < count; ++i) {
      Require(from[i] && to[i], "tensor ", i, " is null");
      const std::span<const std::byte> bytes = NumbersOf(*from[i]).bytes;
      Require(TypeOf(*from[i]) == TypeOf(*to[i]), Describe(*from[i]), " cannot be copied to ",
              Describe(*to[i]));
      if (!bytes.empty()) std::memmove(to[i]->tensor->bytes.data(), bytes.data(), bytes.size());
    }
  };
}

void DefineStrings(OrtApi& api) {
  SLOT(FillStringTensor) = [](OrtValue& value, const char* const* texts, size_t count) {
    std::vector<std::string>& strings = StringsOf(value);
    Require(count == strings.size(), "the tensor takes ", strings.size(), " strings, not ", count);
    for (size_t i = 0; const char* text : ArrayOf(texts, count, "strings")) {
      Require(text, "string ", i, " is null");
      strings[i++] = text;
    }
  };
  SLOT(FillStringTensorElement) = [](OrtValue& value, std::string_view text, size_t index) {
    StringAt(value, index) = text;
  };
  SLOT(GetResizedStringTensorElementBuffer) = [](OrtValue& value, size_t index, size_t length,
                                                 char*& out) {
    std::string& text = StringAt(value, index);
    text.resize(length);
    out = text.data();
  };

  SLOT(GetStringTensorDataLength) = [](const OrtValue& value, size_t& out) {
    out = TotalLength(StringsOf(value));
  };
  SLOT(GetStringTensorContent) = [](const OrtValue& value, void* buffer, size_t room,
                                    size_t* starts, size_t count) {
    const std::vector<std::string>& strings = StringsOf(value);
    Require(count == strings.size(), "there are ", count, " offsets for ", strings.size(),
            " strings");
    RequireRoom(buffer, room, TotalLength(strings));
    const std::span offsets = ArrayOf(starts, count, "offsets");
    for (size_t i = 0, offset = 0; i < count; offset += strings[i++].size()) {
      offsets[i] = offset;
      std::ranges::copy(strings[i], static_cast<char*>(buffer) + offset);
    }
  };
  SLOT(GetStringTensorElementLength) = [](const OrtValue& value, size_t index, size_t& out) {
    out = StringAt(value, index).size();
  };
  SLOT(GetStringTensorElement) = [](const OrtValue& value, size_t room, size_t index,
                                    void* buffer) {
    const std::string& text = StringAt(value, index);
    RequireRoom(buffer, room, text.size());
    std::ranges::copy(text, static_cast<char*>(buffer));
  };
}

void DefineContainers(OrtApi& api) {
  SLOT(CreateValue) = [](const OrtValue* const* values, size_t count, ONNXType type,
                         OrtValue*& out) {
    const std::span parts = ArrayOf(values, count, "values");
    for (size_t i = 0; i < count; ++i) Require(parts[i], "value ", i, " is null");
    if (type == ONNX_TYPE_SEQUENCE) {
      out = new OrtValue(MakeSequence(parts));
      return;
    }
    Require(type == ONNX_TYPE_MAP, "the type ", type, " is neither a sequence nor a map");
    Require(count == 2, "a map is made of 2 tensors, not ", count);
    out = new OrtValue(MakeMap(TensorOf(*parts[0]), TensorOf(*parts[1])));
  };
  SLOT(GetValueCount) = [](const OrtValue& value, size_t& out) { out = ItemsOf(value).size(); };
  SLOT(GetValue) = [](const OrtValue& value, int index, OrtAllocator& allocator, OrtValue*& out) {
    const std::vector<OrtValue>& items = ItemsOf(value);
    Require(index >= 0 && index < std::ssize(items), "there is no item ", index, " among ",
            items.size());
    out = new OrtValue(Clone(items[index], allocator));
  };
}

}  // namespace

void DefineValues(OrtApi& api) {
  api.ReleaseValue = Delete;
  DefineQueries(api);
  DefineTensors(api);
  DefineStrings(api);
  DefineContainers(api);
}

}  // namespace tenon::ort
