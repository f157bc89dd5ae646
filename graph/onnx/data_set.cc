#include "graph/onnx/data_set.h"

#include "graph/files/file.h"
#include "graph/files/file_kind.h"
#include "graph/onnx/proto.h"
#include "graph/onnx/wire.h"
#include "onnx/onnx-data.pb.h"

namespace tenon::core {
namespace {

StatusOr<Datum> TakeSequence(onnx::SequenceProto& proto, DType dtype) {
  Sequence sequence{.dtype = dtype};
  for (onnx::TensorProto& item : *proto.mutable_tensor_values()) {
    ASSIGN_OR_RETURN(sequence.items.emplace_back(), TakeTensor(item));
    sequence.dtype = sequence.items.front().dtype();
    if (sequence.items.back().dtype() != sequence.dtype)
      return Invalid("its sequence has both ", sequence.dtype, " and ",
                     sequence.items.back().dtype(), " tensors");
  }
  return sequence;
}

StatusOr<Datum> TakeOptional(onnx::OptionalProto& proto, DType dtype) {
  if (proto.has_sequence_value()) return TakeSequence(*proto.mutable_sequence_value(), dtype);
  if (proto.has_tensor_value()) return TakeTensor(*proto.mutable_tensor_value());
  return Datum();
}

// The tensors of one element each, as a vector.
StatusOr<Tensor> JoinScalars(const Sequence& scalars) {
  ASSIGN_OR_RETURN(Tensor all, Tensor::Allocate(scalars.dtype, {std::ssize(scalars.items)}));
  std::byte* next = all.mutable_data();
  for (const Tensor& item : scalars.items) {
    if (item.size() != 1 || BitWidth(item.dtype()) < 8)
      return Invalid("a value of its map is ", ToString(item));
    next = std::copy_n(item.data(), item.byte_size(), next);
  }
  return all.Clone();
}

StatusOr<Datum> TakeMap(onnx::MapProto& proto, DType dtype) {
  ASSIGN_OR_RETURN(const Datum scalars, TakeSequence(*proto.mutable_values(), dtype));
  ASSIGN_OR_RETURN(Tensor values, JoinScalars(std::get<Sequence>(scalars)));
  const std::vector<std::string_view> words(proto.string_keys().begin(), proto.string_keys().end());
  return KeyedValues::Of(proto.key_type() == onnx::TensorProto::STRING
                             ? Tensor::Vector<std::string_view>(words)
                             : Tensor::Vector<int64_t>(proto.keys()),
                         std::move(values));
}

template <class Proto, class Take>
StatusOr<NamedDatum> Parse(std::string_view bytes, const Take& take) {
  Proto proto;
  if (!proto.ParseFromString(bytes)) return Invalid("it is not a serialized ", proto.GetTypeName());
  ASSIGN_OR_RETURN(Datum datum, take(proto));
  return NamedDatum{proto.name(), std::move(datum)};
}

StatusOr<NamedDatum> ParseAs(std::string_view bytes, const Type& type) {
  if (type.optional) {
    return Parse<onnx::OptionalProto>(bytes, [&](auto& p) { return TakeOptional(p, type.dtype); });
  }
  if (type.kind == Kind::kMap)
    return Parse<onnx::MapProto>(bytes, [&](auto& p) { return TakeMap(p, type.dtype); });
  if (type.kind == Kind::kSequence) {
    return Parse<onnx::SequenceProto>(bytes, [&](auto& p) { return TakeSequence(p, type.dtype); });
  }
  return Parse<onnx::TensorProto>(bytes, TakeTensor);
}

bool IsModel(std::string_view bytes) {
  onnx::ModelProto model;
  return model.ParseFromString(bytes) && model.has_graph() && model.opset_import_size() > 0;
}

void PutSequence(const Sequence& sequence, onnx::SequenceProto& proto) {
  proto.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const Tensor& item : sequence.items) PutTensor(item, *proto.add_tensor_values());
}

void PutMap(const KeyedValues& map, int64_t row, onnx::MapProto& proto) {
  const Tensor& keys = map.keys();
  proto.set_key_type(static_cast<int>(keys.dtype()));
  for (const int64_t key : keys.ToInts()) proto.add_keys(key);
  const DType dtype = map.values().dtype();
  Sequence scalars;
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (keys.dtype() == DType::kString) proto.add_string_keys(keys.data<std::string_view>()[i]);
    const int64_t offset = (row * keys.size() + i) * BitWidth(dtype) / 8;
    scalars.items.emplace_back(dtype, Shape(), map.values().data() + offset, nullptr);
  }
  PutSequence(scalars, *proto.mutable_values());
}

Status WriteMaps(const std::string& name, const KeyedValues& maps,
                 const std::filesystem::path& path) {
  onnx::SequenceProto sequence;
  sequence.set_name(name);
  sequence.set_elem_type(onnx::SequenceProto::MAP);
  for (int64_t row = 0; row < (maps.is_sequence() ? maps.values().dim(0) : 1); ++row)
    PutMap(maps, row, *sequence.add_map_values());
  if (sequence.ByteSizeLong() > kMaxProtoBytes) return Within(path.string(), TooLargeForOnnx());
  if (maps.is_sequence()) return WriteFile(path, sequence.SerializeAsString());
  sequence.mutable_map_values(0)->set_name(name);
  return WriteFile(path, sequence.map_values(0).SerializeAsString());
}

}  // namespace

StatusOr<NamedDatum> ParseDatum(std::string_view bytes, const Type& type) {
  if (bytes.size() > kMaxProtoBytes) return TooLargeForOnnx();
  StatusOr<NamedDatum> datum = ParseAs(bytes, type);
  if (datum.ok()) return datum;
  if (bytes.empty()) return Invalid("the file is empty");
  if (const std::string_view kind = RecognizeForeignFile(bytes); !kind.empty())
    return Invalid("it is not a .pb file: it is ", kind);
  if (IsModel(bytes)) return Invalid("it is a model, not an input for one");
  if (UntruncatedSize(bytes)) return Invalid(datum.status().message(), ", or it is truncated");
  return datum;
}

StatusOr<NamedDatum> ReadDatum(const std::filesystem::path& path, const Type& type) {
  const StatusOr<SharedBytes> file = MapFile(path);
  return Within(path.string(), file.ok() ? ParseDatum(file->bytes, type) : file.status());
}

Status WriteDatum(const NamedDatum& datum, const Type& type, const std::filesystem::path& path) {
  if (const auto* maps = std::get_if<KeyedValues>(&datum.datum))
    return WriteMaps(datum.name, *maps, path);
  const auto* tensor = std::get_if<Tensor>(&datum.datum);
  const auto* sequence = std::get_if<Sequence>(&datum.datum);
  onnx::OptionalProto optional;
  optional.set_name(datum.name);
  optional.set_elem_type(onnx::OptionalProto::UNDEFINED);
  if (tensor) {
    optional.set_elem_type(onnx::OptionalProto::TENSOR);
    optional.mutable_tensor_value()->set_name(datum.name);
    PutTensor(*tensor, *optional.mutable_tensor_value());
  } else if (sequence) {
    optional.set_elem_type(onnx::OptionalProto::SEQUENCE);
    optional.mutable_sequence_value()->set_name(datum.name);
    PutSequence(*sequence, *optional.mutable_sequence_value());
  }
  if (optional.ByteSizeLong() > kMaxProtoBytes) return Within(path.string(), TooLargeForOnnx());
  if (type.optional || (!tensor && !sequence)) return WriteFile(path, optional.SerializeAsString());
  return WriteFile(path, tensor ? optional.tensor_value().SerializeAsString()
                                : optional.sequence_value().SerializeAsString());
}

}  // namespace tenon::core
