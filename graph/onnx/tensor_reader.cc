#include "graph/onnx/tensor_reader.h"

namespace tenon::core {
namespace {

bool IsExternal(const onnx::TensorProto& proto) {
  return proto.data_location() == onnx::TensorProto::EXTERNAL;
}

}  // namespace

StatusOr<Tensor> TensorReader::Take(onnx::TensorProto& proto) {
  if (IsExternal(proto)) return external.Take(proto);
  return EmbeddedReader::HasPlaceholder(proto) ? embedded.Take(proto) : TakeTensor(proto);
}

StatusOr<Tensor> TensorReader::Take(onnx::SparseTensorProto& proto) {
  RETURN_IF_ERROR(MakeWhole(proto));
  return Densify(proto, dense_bytes_left);
}

StatusOr<Tensor> TensorReader::TakeConstant(onnx::AttributeProto& proto) {
  if (proto.has_t()) return Take(*proto.mutable_t());
  if (proto.has_sparse_tensor()) return Take(*proto.mutable_sparse_tensor());
  if (proto.has_s()) return Tensor::Scalar<std::string_view>(proto.s());
  if (proto.name() == "value_strings") {
    const std::vector<std::string_view> texts(proto.strings().begin(), proto.strings().end());
    return Tensor::Vector<std::string_view>(texts);
  }
  if (proto.name() == "value_ints") return Tensor::Vector<int64_t>(proto.ints());
  if (proto.name() == "value_floats") return Tensor::Vector<float>(proto.floats());
  if (proto.name() == "value_int") return Tensor::Scalar<int64_t>(proto.i());
  if (proto.name() == "value_float") return Tensor::Scalar(proto.f());
  return Invalid("its Constant node has no value");
}

Status TensorReader::PutElements(onnx::TensorProto& proto) {
  if (!IsExternal(proto) && !EmbeddedReader::HasPlaceholder(proto)) return OkStatus();
  ASSIGN_OR_RETURN(const Tensor tensor, Take(proto));
  if (tensor.has_data()) PutTensor(tensor, proto);
  return OkStatus();
}

}  // namespace tenon::core
