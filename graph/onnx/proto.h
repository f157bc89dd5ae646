// Converts between ONNX's protos and tenon's types. ONNX's headers are slow to compile, so only
// the few files that need them include this one.
#pragma once

#include <string>

#include "graph/graph.h"
#include "graph/status.h"
#include "onnx/onnx_pb.h"

namespace tenon::core {

// The type and shape of a tensor, with no elements.
StatusOr<Tensor> TensorHeader(const onnx::TensorProto& proto);
// Moves the type, shape and inline elements out of `proto`.
StatusOr<Tensor> TakeTensor(onnx::TensorProto& proto);
StatusOr<Tensor> Densify(onnx::SparseTensorProto proto);
void PutTensorHeader(const Tensor& tensor, onnx::TensorProto& proto);
void PutTensor(const Tensor& tensor, onnx::TensorProto& proto);

Type ToType(const onnx::TypeProto& proto);
// Keeps what Type cannot hold, such as denotations.
void PutType(const Type& type, onnx::TypeProto& proto);

Declaration ToDeclaration(const onnx::ValueInfoProto& proto);

// For any attribute but a graph or a tensor with external data.
StatusOr<Attribute> TakeAttribute(onnx::AttributeProto& proto);
void PutAttribute(const Attribute& attribute, onnx::AttributeProto& proto);

// The node without its subgraphs, and with no name on any operand.
void PutOp(const Op& op, onnx::NodeProto& proto);

// Fills an empty proto from the `extras` that were taken from one of its type.
void Restore(const std::string& extras, google::protobuf::MessageLite& proto);

}  // namespace tenon::core
