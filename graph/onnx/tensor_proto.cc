#include <bit>
#include <cstring>

#include "graph/base/limits.h"
#include "graph/onnx/proto.h"
#include "graph/tensor/packed_bits.h"

namespace tenon::core {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensor data is little-endian");

using onnx::TensorProto;

// Copies a typed field, in which each entry holds `width` bytes of the tensor in its low end.
template <class Field>
StatusOr<Tensor> FromField(const Tensor& header, const Field& field, int64_t width) {
  if (field.size() * width != header.byte_size()) {
    return Invalid("it has ", field.size(), " values, and ", ToString(header), " takes ",
                   header.byte_size() / width);
  }
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(header.dtype(), header.shape()));
  std::byte* out = tensor.mutable_data();
  for (auto entry : field) {
    if (header.dtype() == DType::kBool) entry = entry != 0;
    std::memcpy(out, &entry, width);
    out += width;
  }
  return tensor;
}

// An entry holds one 6-bit element, where it holds a whole byte of the narrower ones.
StatusOr<Tensor> FromSixBitEntries(const Tensor& header, const TensorProto& proto) {
  ASSIGN_OR_RETURN(const Tensor codes, FromField({DType::kUint8, header.shape(), nullptr, nullptr},
                                                 proto.int32_data(), 1));
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(header.dtype(), header.shape()));
  std::fill_n(tensor.mutable_data<uint8_t>(), tensor.byte_size(), 0);
  for (int64_t i = 0; i < codes.size(); ++i)
    WriteCode(codes.data<uint8_t>()[i], i, 6, tensor.mutable_data<uint8_t>());
  return tensor;
}

StatusOr<Tensor> FromRawData(const Tensor& header, SharedBytes elements) {
  const std::string_view bytes = elements.bytes;
  if (bytes.size() != header.byte_size() || header.dtype() == DType::kString) {
    return Invalid("it has ", bytes.size(), " bytes of data, and ", ToString(header), " takes ",
                   header.byte_size());
  }
  const Tensor view =
      Tensor::Stored(header.dtype(), header.shape(), bytes.data(), std::move(elements.owner));
  const auto is_bad_bool = [](uint8_t byte) { return byte > 1; };
  if (header.dtype() == DType::kBool && std::ranges::any_of(bytes, is_bad_bool)) {
    ASSIGN_OR_RETURN(Tensor copy, view.Clone());
    std::replace_if(copy.mutable_data<uint8_t>(), copy.mutable_data<uint8_t>() + copy.size(),
                    is_bad_bool, 1);
    return copy;
  }
  return bytes.empty() ? view.Clone() : view;
}

// Leaves what tenon does not interpret.
void ClearTensor(TensorProto& proto) {
  proto.clear_dims();
  proto.clear_data_type();
  proto.clear_raw_data();
  proto.clear_string_data();
  // Clearing would keep their memory, and a weight is to be held once.
  *proto.mutable_float_data() = {};
  *proto.mutable_double_data() = {};
  *proto.mutable_int32_data() = {};
  *proto.mutable_int64_data() = {};
  *proto.mutable_uint64_data() = {};
  if (proto.data_location() != TensorProto::EXTERNAL) proto.clear_external_data();
}

StatusOr<Tensor> FromElements(const Tensor& header, TensorProto& proto) {
  if (header.dtype() == DType::kString) {
    const std::vector<std::string_view> views(proto.string_data().begin(),
                                              proto.string_data().end());
    if (views.size() != header.size()) {
      return Invalid("it has ", views.size(), " values, and ", ToString(header), " takes ",
                     header.size());
    }
    return Tensor::Of<std::string_view>(header.shape(), views);
  }
  if (proto.has_raw_data()) return FromRawData(header, Share(std::move(*proto.mutable_raw_data())));
  switch (header.dtype()) {
    case DType::kFloat:
    case DType::kComplex64:
      return FromField(header, proto.float_data(), 4);
    case DType::kDouble:
    case DType::kComplex128:
      return FromField(header, proto.double_data(), 8);
    case DType::kInt64:
      return FromField(header, proto.int64_data(), 8);
    case DType::kUint32:
    case DType::kUint64:
      return FromField(header, proto.uint64_data(), BitWidth(header.dtype()) / 8);
    case DType::kFloat6E2M3:
    case DType::kFloat6E3M2:
      return FromSixBitEntries(header, proto);
    default:
      return FromField(header, proto.int32_data(), (BitWidth(header.dtype()) + 7) / 8);
  }
}

template <class Nodes>
Status ForEachTensorInNodes(Nodes& nodes, TensorVisitor visit) {
  for (onnx::NodeProto& node : nodes) {
    for (auto& attribute : *node.mutable_attribute())
      RETURN_IF_ERROR(ForEachTensor(attribute, visit));
  }
  return OkStatus();
}

}  // namespace

StatusOr<Tensor> TensorHeader(const TensorProto& proto) {
  const DType dtype = DTypeFromCode(proto.data_type());
  if (dtype == DType::kUnknown)
    return Invalid("its element type, ", proto.data_type(), ", is unknown");
  Shape shape(proto.dims().begin(), proto.dims().end());
  RETURN_IF_ERROR(ByteSize(dtype, shape).status());
  return Tensor(dtype, std::move(shape), nullptr, nullptr);
}

StatusOr<Tensor> TakeTensor(TensorProto& proto) {
  ASSIGN_OR_RETURN(const Tensor header, TensorHeader(proto));
  if (proto.data_location() == TensorProto::EXTERNAL)
    return Unsupported("its elements are in another file");
  ASSIGN_OR_RETURN(Tensor tensor, FromElements(header, proto));
  ClearTensor(proto);
  return tensor;
}

StatusOr<Tensor> TakeTensorOver(SharedBytes elements, TensorProto& proto) {
  ASSIGN_OR_RETURN(const Tensor header, TensorHeader(proto));
  ClearTensor(proto);
  return FromRawData(header, std::move(elements));
}

StatusOr<Tensor> Densify(onnx::SparseTensorProto proto, int64_t& budget) {
  ASSIGN_OR_RETURN(const Tensor values, TakeTensor(*proto.mutable_values()));
  ASSIGN_OR_RETURN(const Tensor indices, TakeTensor(*proto.mutable_indices()));
  const Shape shape(proto.dims().begin(), proto.dims().end());
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(values.dtype(), shape));
  const int64_t width = BitWidth(values.dtype()) / 8;
  if (width == 0) return Unsupported("a sparse tensor must have elements of whole bytes");
  budget -= bytes;
  if (budget < 0) {
    return Unsupported("the model's sparse tensors take more than ", kMaxDensifiedBytes >> 20,
                       " MB when they are dense");
  }
  ASSIGN_OR_RETURN(Tensor dense, Tensor::Allocate(values.dtype(), shape));
  std::memset(dense.mutable_data(), 0, bytes);
  // An index is either a flat position or a coordinate per axis.
  const Shape extents = indices.rank() == 2 ? shape : Shape{dense.size()};
  if (indices.dtype() != DType::kInt64 || indices.size() != values.size() * extents.size()) {
    return Invalid("its indices are ", ToString(indices), " for ", values.size(), " values");
  }
  const int64_t* index = indices.data<int64_t>();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      if (*index < 0 || *index >= extent) return Invalid("its index ", *index, " is out of range");
      position = position * extent + *index++;
    }
    std::memcpy(dense.mutable_data() + position * width, values.data() + i * width, width);
  }
  return dense.dtype() == DType::kString ? dense.Clone() : dense;
}

void PutTensorHeader(const Tensor& tensor, TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.dtype()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
}

void PutTensor(const Tensor& tensor, TensorProto& proto) {
  PutTensorHeader(tensor, proto);
  if (tensor.dtype() == DType::kString) {
    for (const std::string_view text : tensor.values<std::string_view>())
      proto.add_string_data(text);
  } else {
    proto.set_raw_data(tensor.bytes());
  }
}

SharedBytes BytesOf(const Tensor& tensor) {
  return {tensor.bytes(), std::make_shared<Tensor>(tensor)};
}

onnx::StringStringEntryProto& AddExternalEntry(std::string_view key, std::string_view value,
                                               TensorProto& proto) {
  onnx::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
  return entry;
}

Status ForEachTensor(onnx::SparseTensorProto& proto, TensorVisitor visit) {
  if (proto.has_values()) RETURN_IF_ERROR(visit(*proto.mutable_values()));
  return proto.has_indices() ? visit(*proto.mutable_indices()) : OkStatus();
}

Status ForEachTensor(onnx::AttributeProto& proto, TensorVisitor visit) {
  if (proto.has_t()) RETURN_IF_ERROR(visit(*proto.mutable_t()));
  if (proto.has_g()) RETURN_IF_ERROR(ForEachTensor(*proto.mutable_g(), visit));
  if (proto.has_sparse_tensor())
    RETURN_IF_ERROR(ForEachTensor(*proto.mutable_sparse_tensor(), visit));
  for (auto& tensor : *proto.mutable_tensors()) RETURN_IF_ERROR(visit(tensor));
  for (auto& graph : *proto.mutable_graphs()) RETURN_IF_ERROR(ForEachTensor(graph, visit));
  for (auto& sparse : *proto.mutable_sparse_tensors())
    RETURN_IF_ERROR(ForEachTensor(sparse, visit));
  return OkStatus();
}

Status ForEachTensor(onnx::GraphProto& proto, TensorVisitor visit) {
  for (auto& tensor : *proto.mutable_initializer()) RETURN_IF_ERROR(visit(tensor));
  for (auto& sparse : *proto.mutable_sparse_initializer())
    RETURN_IF_ERROR(ForEachTensor(sparse, visit));
  return ForEachTensorInNodes(*proto.mutable_node(), visit);
}

Status ForEachTensor(onnx::FunctionProto& proto, TensorVisitor visit) {
  for (auto& fallback : *proto.mutable_attribute_proto())
    RETURN_IF_ERROR(ForEachTensor(fallback, visit));
  return ForEachTensorInNodes(*proto.mutable_node(), visit);
}

}  // namespace tenon::core
