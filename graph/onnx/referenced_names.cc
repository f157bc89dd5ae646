#include "graph/onnx/referenced_names.h"

#include "graph/onnx/proto.h"

namespace tenon::core {
namespace {

using Names = absl::flat_hash_set<std::string>;

void AddAnnotated(const onnx::GraphProto& graph, Names& names) {
  for (const onnx::TensorAnnotation& annotation : graph.quantization_annotation()) {
    names.insert(annotation.tensor_name());
    for (const auto& parameter : annotation.quant_parameter_tensor_names())
      names.insert(parameter.value());
  }
}

void AddAnnotated(const Graph& graph, Names& names) {
  onnx::GraphProto proto;
  Restore(graph.notes().extras, proto);
  AddAnnotated(proto, names);
}

// A training graph continues the main graph, and may read any of its tensors.
void AddRead(const onnx::GraphProto& graph, Names& names) {
  AddAnnotated(graph, names);
  for (const onnx::ValueInfoProto& output : graph.output()) names.insert(output.name());
  for (const onnx::NodeProto& node : graph.node()) {
    names.insert(node.input().begin(), node.input().end());
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) AddRead(attribute.g(), names);
      for (const onnx::GraphProto& inner : attribute.graphs()) AddRead(inner, names);
      // Gradient names tensors in its attributes.
      if (node.op_type() != "Gradient") continue;
      names.insert(attribute.s());
      names.insert(attribute.strings().begin(), attribute.strings().end());
    }
  }
}

}  // namespace

Names ReferencedNames(const Model& model) {
  Names names;
  AddAnnotated(model.graph(), names);
  ForEachNode(model.graph(), [&](const Node& node) {
    for (const Graph* subgraph : node.subgraphs()) AddAnnotated(*subgraph, names);
  });
  onnx::ModelProto proto;
  Restore(model.notes().extras, proto);
  for (const onnx::TrainingInfoProto& info : proto.training_info()) {
    AddRead(info.initialization(), names);
    AddRead(info.algorithm(), names);
    for (const auto* bindings : {&info.initialization_binding(), &info.update_binding()}) {
      for (const auto& binding : *bindings) names.insert({binding.key(), binding.value()});
    }
  }
  names.erase("");
  return names;
}

bool HasTrainingInfo(const Model& model) {
  onnx::ModelProto proto;
  Restore(model.notes().extras, proto);
  return !proto.training_info().empty();
}

}  // namespace tenon::core
