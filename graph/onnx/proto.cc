#include "graph/onnx/proto.h"

#include <bit>
#include <cstring>

#include "absl/log/check.h"

namespace tenon::core {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensor data is little-endian");

using onnx::AttributeProto;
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

StatusOr<Tensor> FromRawData(const Tensor& header, TensorProto& proto) {
  const auto bytes = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
  if (bytes->size() != header.byte_size()) {
    return Invalid("it has ", bytes->size(), " bytes of data, and ", ToString(header), " takes ",
                   header.byte_size());
  }
  if (header.dtype() == DType::kBool) {
    for (char& byte : *bytes) byte = byte != 0 ? 1 : 0;
  }
  return Tensor(header.dtype(), header.shape(), bytes->data(), bytes);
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
  if (proto.has_raw_data()) return FromRawData(header, proto);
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
    default:
      return FromField(header, proto.int32_data(), (BitWidth(header.dtype()) + 7) / 8);
  }
}

void PutShape(const std::vector<TypeDim>& dims, onnx::TensorShapeProto& shape) {
  if (shape.dim_size() != dims.size()) shape.clear_dim();
  for (int i = 0; i < dims.size(); ++i) {
    auto* dim = i < shape.dim_size() ? shape.mutable_dim(i) : shape.add_dim();
    dim->clear_value();
    if (dims[i].size >= 0) {
      dim->set_dim_value(dims[i].size);
    } else if (!dims[i].name.empty()) {
      dim->set_dim_param(dims[i].name);
    }
  }
}

// Old files leave the type of an attribute to be told from the field that is set.
AttributeProto::AttributeType TypeOf(const AttributeProto& proto) {
  if (proto.type() != AttributeProto::UNDEFINED) return proto.type();
  if (proto.has_i()) return AttributeProto::INT;
  if (proto.has_f()) return AttributeProto::FLOAT;
  if (proto.has_s()) return AttributeProto::STRING;
  if (proto.has_t()) return AttributeProto::TENSOR;
  if (proto.ints_size() > 0) return AttributeProto::INTS;
  if (proto.floats_size() > 0) return AttributeProto::FLOATS;
  return proto.strings_size() > 0 ? AttributeProto::STRINGS : AttributeProto::UNDEFINED;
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
  ASSIGN_OR_RETURN(Tensor tensor, FromElements(header, proto));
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
  return tensor;
}

StatusOr<Tensor> Densify(onnx::SparseTensorProto proto) {
  constexpr int64_t kMaxBytes = int64_t{1} << 30;
  ASSIGN_OR_RETURN(const Tensor values, TakeTensor(*proto.mutable_values()));
  ASSIGN_OR_RETURN(const Tensor indices, TakeTensor(*proto.mutable_indices()));
  const Shape shape(proto.dims().begin(), proto.dims().end());
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(values.dtype(), shape));
  const int64_t width = BitWidth(values.dtype()) / 8;
  if (width == 0 || bytes > kMaxBytes) {
    return Unsupported("a sparse tensor must have whole-byte elements and fit in 1 GB when dense");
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
    proto.set_raw_data(std::string_view(tensor.data<char>(), tensor.byte_size()));
  }
}

Type ToType(const onnx::TypeProto& proto) {
  Type type{.kind = Kind::kTensor, .optional = proto.has_optional_type()};
  const onnx::TypeProto* inner = type.optional ? &proto.optional_type().elem_type() : &proto;
  if (inner->has_sequence_type()) {
    type.kind = Kind::kSequence;
    inner = &inner->sequence_type().elem_type();
  }
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (!inner->has_tensor_type()) return {.kind = Kind::kOther};
  type.dtype = DTypeFromCode(inner->tensor_type().elem_type());
  if (inner->tensor_type().has_shape()) {
    type.shape.emplace();
    for (const auto& dim : inner->tensor_type().shape().dim()) {
      const int64_t size = dim.has_dim_value() ? std::max<int64_t>(dim.dim_value(), -1) : -1;
      type.shape->push_back({size, dim.dim_param()});
    }
  }
  return type;
}

void PutType(const Type& type, onnx::TypeProto& proto) {
  if ((type.kind != Kind::kTensor && type.kind != Kind::kSequence) || type == ToType(proto)) return;
  onnx::TypeProto* inner = &proto;
  if (type.optional) inner = inner->mutable_optional_type()->mutable_elem_type();
  if (type.kind == Kind::kSequence) inner = inner->mutable_sequence_type()->mutable_elem_type();
  onnx::TypeProto::Tensor& tensor = *inner->mutable_tensor_type();
  if (type.dtype != DType::kUnknown) tensor.set_elem_type(static_cast<int>(type.dtype));
  if (type.shape) {
    PutShape(*type.shape, *tensor.mutable_shape());
  } else {
    tensor.clear_shape();
  }
}

Declaration ToDeclaration(const onnx::ValueInfoProto& proto) {
  return {proto.name(), ToType(proto.type()), proto.SerializeAsString()};
}

StatusOr<Attribute> TakeAttribute(AttributeProto& proto) {
  Attribute attribute{.name = proto.name()};
  switch (TypeOf(proto)) {
    case AttributeProto::INT:
      attribute.value = proto.i();
      break;
    case AttributeProto::FLOAT:
      attribute.value = proto.f();
      break;
    case AttributeProto::STRING:
      attribute.value = proto.s();
      break;
    case AttributeProto::INTS:
      attribute.value = Ints(proto.ints().begin(), proto.ints().end());
      break;
    case AttributeProto::FLOATS:
      attribute.value = std::vector<float>(proto.floats().begin(), proto.floats().end());
      break;
    case AttributeProto::STRINGS:
      attribute.value = std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      break;
    case AttributeProto::TENSOR: {
      ASSIGN_OR_RETURN(attribute.value, TakeTensor(*proto.mutable_t()));
      break;
    }
    case AttributeProto::TYPE_PROTO:
      attribute.value = ToType(proto.tp());
      break;
    default:
      attribute.extras = proto.SerializeAsString();
      return attribute;
  }
  proto.clear_name();
  proto.clear_type();
  proto.clear_i();
  proto.clear_f();
  proto.clear_s();
  proto.clear_ints();
  proto.clear_floats();
  proto.clear_strings();
  attribute.extras = proto.SerializeAsString();
  return attribute;
}

void PutAttribute(const Attribute& attribute, AttributeProto& proto) {
  Restore(attribute.extras, proto);
  proto.set_name(attribute.name);
  const Attribute::Payload* payload = &attribute.value;
  if (const auto* number = std::get_if<int64_t>(payload)) {
    proto.set_type(AttributeProto::INT);
    proto.set_i(*number);
  } else if (const auto* real = std::get_if<float>(payload)) {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(payload)) {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(*text);
  } else if (const auto* numbers = std::get_if<Ints>(payload)) {
    proto.set_type(AttributeProto::INTS);
    proto.mutable_ints()->Assign(numbers->begin(), numbers->end());
  } else if (const auto* reals = std::get_if<std::vector<float>>(payload)) {
    proto.set_type(AttributeProto::FLOATS);
    proto.mutable_floats()->Assign(reals->begin(), reals->end());
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(payload)) {
    proto.set_type(AttributeProto::STRINGS);
    proto.mutable_strings()->Assign(texts->begin(), texts->end());
  } else if (const auto* tensor = std::get_if<Tensor>(payload)) {
    proto.set_type(AttributeProto::TENSOR);
    PutTensor(*tensor, *proto.mutable_t());
  } else if (const auto* type = std::get_if<Type>(payload)) {
    proto.set_type(AttributeProto::TYPE_PROTO);
    PutType(*type, *proto.mutable_tp());
  }
}

void PutOp(const Op& op, onnx::NodeProto& proto) {
  proto.set_op_type(op.type());
  if (!op.domain().empty()) proto.set_domain(op.domain());
  for (const Attribute& attribute : op.attributes())
    PutAttribute(attribute, *proto.add_attribute());
}

void Restore(const std::string& extras, google::protobuf::MessageLite& proto) {
  if (!extras.empty()) CHECK(proto.ParseFromString(extras));
}

}  // namespace tenon::core
