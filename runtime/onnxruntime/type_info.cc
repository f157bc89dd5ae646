#include "runtime/onnxruntime/type_info.h"

#include <variant>

// Each describes the type that it holds.
struct OrtTensorTypeAndShapeInfo {
  std::span<const tenon::Extent> extents() const {
    return type.shape ? std::span(*type.shape) : std::span<const tenon::Extent>();
  }

  tenon::Type type;
};
struct OrtSequenceTypeInfo {
  tenon::Type type;
};
struct OrtMapTypeInfo {
  tenon::Type type;
};
struct OrtOptionalTypeInfo {
  tenon::Type type;
};

struct OrtTypeInfo {
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  std::variant<std::monostate, OrtTensorTypeAndShapeInfo, OrtSequenceTypeInfo, OrtMapTypeInfo,
               OrtOptionalTypeInfo>
      details;
};

namespace tenon::ort {
namespace {

using TensorInfo = OrtTensorTypeAndShapeInfo;

// Up to here the numbers are ONNX's. onnxruntime then skips FLOAT8E8M0.
constexpr DType kLastAlike = DType::kFloat4E2M1;
constexpr int kUint2 = 24;
constexpr int kInt2 = 25;
static_assert(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1 == static_cast<int>(kLastAlike));

void DefineTensorInfo(OrtApi& api) {
  SLOT(CreateTensorTypeAndShapeInfo) = [](TensorInfo*& out) { out = new TensorInfo; };
  api.ReleaseTensorTypeAndShapeInfo = Delete;

  SLOT(GetTensorElementType) = [](const TensorInfo& info, ONNXTensorElementDataType& out) {
    out = FromDType(info.type.dtype);
  };
  api.TensorTypeAndShape_HasShape = [](const TensorInfo* info) noexcept {
    return info && info->type.shape;
  };
  SLOT(GetDimensionsCount) = [](const TensorInfo& info, size_t& out) {
    out = info.extents().size();
  };
  // A caller of these two may ask for only the leading dims.
  SLOT(GetDimensions) = [](const TensorInfo& info, int64_t* out, size_t room) {
    const std::span sizes = ArrayOf(out, std::min(room, info.extents().size()), "dims");
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = info.extents()[i].size;
  };
  SLOT(GetSymbolicDimensions) = [](const TensorInfo& info, const char** out, size_t room) {
    const std::span names = ArrayOf(out, std::min(room, info.extents().size()), "names");
    for (size_t i = 0; i < names.size(); ++i) names[i] = info.extents()[i].name.c_str();
  };
  SLOT(GetTensorShapeElementCount) = [](const TensorInfo& info, size_t& out) {
    std::vector<int64_t> shape;
    for (const Extent& extent : info.extents()) shape.push_back(extent.size);
    const bool is_open = std::ranges::any_of(shape, [](int64_t size) { return size < 0; });
    out = is_open ? static_cast<size_t>(-1) : CountElements(shape);
  };
}

void DefineTensorInfoSetters(OrtApi& api) {
  SLOT(SetTensorElementType) = [](TensorInfo& info, ONNXTensorElementDataType type) {
    info.type.dtype =
        type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED ? DType::kUnknown : ToDType(type);
  };
  SLOT(SetDimensions) = [](TensorInfo& info, const int64_t* dims, size_t rank) {
    const std::span sizes = ArrayOf(dims, rank, "dims");
    if (!info.type.shape) info.type.shape.emplace();
    info.type.shape->resize(rank);
    for (size_t i = 0; i < rank; ++i) (*info.type.shape)[i].size = sizes[i];
  };
  SLOT(SetSymbolicDimensions) = [](TensorInfo& info, const char** dims, size_t rank) {
    const std::span names = ArrayOf(dims, rank, "names");
    if (!info.type.shape) info.type.shape.emplace();
    info.type.shape->resize(std::max(rank, info.extents().size()));
    for (size_t i = 0; i < rank; ++i) (*info.type.shape)[i].name = names[i] ? names[i] : "";
  };
}

void DefineContainerInfo(OrtApi& api) {
  SLOT(GetSequenceElementType) = [](const OrtSequenceTypeInfo& info, OrtTypeInfo*& out) {
    Type item = info.type;
    item.kind = item.kind == Type::Kind::kMapSequence ? Type::Kind::kMap : Type::Kind::kTensor;
    out = NewTypeInfo(item);
  };
  SLOT(GetMapKeyType) = [](const OrtMapTypeInfo& info, ONNXTensorElementDataType& out) {
    out = FromDType(info.type.key);
  };
  SLOT(GetMapValueType) = [](const OrtMapTypeInfo& info, OrtTypeInfo*& out) {
    out = NewTypeInfo({.kind = Type::Kind::kTensor, .dtype = info.type.dtype});
  };
  SLOT(GetOptionalContainedTypeInfo) = [](const OrtOptionalTypeInfo& info, OrtTypeInfo*& out) {
    Type contained = info.type;
    contained.optional = false;
    out = NewTypeInfo(contained);
  };
  // Only an OrtTypeInfo makes these, and it keeps them.
  api.ReleaseSequenceTypeInfo = [](OrtSequenceTypeInfo*) {};
  api.ReleaseMapTypeInfo = [](OrtMapTypeInfo*) {};
}

}  // namespace

DType ToDType(ONNXTensorElementDataType type) {
  const int code = type;
  if (code == kUint2) return DType::kUint2;
  if (code == kInt2) return DType::kInt2;
  Require(code > 0 && code <= static_cast<int>(kLastAlike), code, " is not an element type");
  return static_cast<DType>(code);
}

ONNXTensorElementDataType FromDType(DType dtype) {
  int code = dtype <= kLastAlike ? static_cast<int>(dtype) : 0;
  if (dtype == DType::kUint2) code = kUint2;
  if (dtype == DType::kInt2) code = kInt2;
  return static_cast<ONNXTensorElementDataType>(code);
}

size_t CountElements(std::span<const int64_t> shape) {
  // Leaves room to count the bits of the widest type.
  constexpr int64_t kMost = int64_t{1} << 55;
  int64_t count = std::ranges::find(shape, 0) == shape.end() ? 1 : 0;
  for (const int64_t size : shape) {
    Require(size >= 0, "the shape has a dim of ", size);
    Require(count == 0 || size <= kMost / count, "the shape has too many elements");
    count *= size;
  }
  return count;
}

ONNXType OnnxTypeOf(const Type& type) {
  if (type.optional) return ONNX_TYPE_OPTIONAL;
  switch (type.kind) {
    case Type::Kind::kTensor:
      return ONNX_TYPE_TENSOR;
    case Type::Kind::kSequence:
    case Type::Kind::kMapSequence:
      return ONNX_TYPE_SEQUENCE;
    case Type::Kind::kMap:
      return ONNX_TYPE_MAP;
    default:
      return ONNX_TYPE_UNKNOWN;
  }
}

OrtTypeInfo* NewTypeInfo(const Type& type) {
  OrtTypeInfo info{OnnxTypeOf(type)};
  if (info.kind == ONNX_TYPE_TENSOR) info.details = TensorInfo{type};
  if (info.kind == ONNX_TYPE_SEQUENCE) info.details = OrtSequenceTypeInfo{type};
  if (info.kind == ONNX_TYPE_MAP) info.details = OrtMapTypeInfo{type};
  if (info.kind == ONNX_TYPE_OPTIONAL) info.details = OrtOptionalTypeInfo{type};
  return new OrtTypeInfo(std::move(info));
}

OrtTensorTypeAndShapeInfo* NewTensorInfo(const Type& type) { return new TensorInfo{type}; }

void DefineTypeInfo(OrtApi& api) {
  api.ReleaseTypeInfo = Delete;
  SLOT(GetOnnxTypeFromTypeInfo) = [](const OrtTypeInfo& info, ONNXType& out) { out = info.kind; };
  // A session's ports have none, and bindings ask while they describe a model.
  SLOT(GetDenotationFromTypeInfo) = [](const OrtTypeInfo&, const char*& text, size_t& length) {
    text = "";
    length = 0;
  };

  // A cast to another kind gives null.
  SLOT(CastTypeInfoToTensorInfo) = [](const OrtTypeInfo& info, const TensorInfo*& out) {
    out = std::get_if<TensorInfo>(&info.details);
  };
  SLOT(CastTypeInfoToSequenceTypeInfo) = [](const OrtTypeInfo& info,
                                            const OrtSequenceTypeInfo*& out) {
    out = std::get_if<OrtSequenceTypeInfo>(&info.details);
  };
  SLOT(CastTypeInfoToMapTypeInfo) = [](const OrtTypeInfo& info, const OrtMapTypeInfo*& out) {
    out = std::get_if<OrtMapTypeInfo>(&info.details);
  };
  SLOT(CastTypeInfoToOptionalTypeInfo) = [](const OrtTypeInfo& info,
                                            const OrtOptionalTypeInfo*& out) {
    out = std::get_if<OrtOptionalTypeInfo>(&info.details);
  };

  DefineTensorInfo(api);
  DefineTensorInfoSetters(api);
  DefineContainerInfo(api);
}

}  // namespace tenon::ort
