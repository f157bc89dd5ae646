#include "graph/onnx/proto.h"

#include "absl/log/check.h"
#include "google/protobuf/io/coded_stream.h"

namespace tenon::core {
namespace {

using onnx::AttributeProto;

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

Type ToType(const onnx::TypeProto& proto) {
  Type type{.kind = Kind::kTensor, .optional = proto.has_optional_type()};
  const onnx::TypeProto* inner = type.optional ? &proto.optional_type().elem_type() : &proto;
  if (inner->has_sequence_type()) {
    type.kind = Kind::kSequence;
    inner = &inner->sequence_type().elem_type();
  }
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (inner->has_map_type() && inner->map_type().value_type().has_tensor_type() && !type.optional) {
    return {.kind = type.kind == Kind::kSequence ? Kind::kMapSequence : Kind::kMap,
            .dtype = DTypeFromCode(inner->map_type().value_type().tensor_type().elem_type()),
            .key = DTypeFromCode(inner->map_type().key_type())};
  }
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

bool ParseMessage(std::string_view bytes, int depth, google::protobuf::MessageLite& proto) {
  if (bytes.size() > kMaxProtoBytes) return false;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(depth);
  return proto.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

void Restore(const std::string& extras, google::protobuf::MessageLite& proto) {
  // They are as deep as the reader let them be.
  if (!extras.empty()) CHECK(ParseMessage(extras, INT32_MAX, proto));
}

}  // namespace tenon::core
