#include "graph/onnx/metadata.h"

#include "graph/onnx/proto.h"

namespace tenon::core {
namespace {

using Entry = onnx::StringStringEntryProto;

onnx::NodeProto ExtrasOf(const Node& node) {
  onnx::NodeProto proto;
  Restore(node.extras(), proto);
  return proto;
}

Entry* FindEntry(std::string_view key, onnx::NodeProto& proto) {
  for (Entry& entry : *proto.mutable_metadata_props()) {
    if (entry.key() == key) return &entry;
  }
  return nullptr;
}

}  // namespace

Metadata ReadMetadata(const Model& model) {
  onnx::ModelProto outer;
  onnx::GraphProto graph;
  if (!outer.ParseFromString(model.notes().extras) ||
      !graph.ParseFromString(model.graph().notes().extras)) {
    return {};
  }
  return {outer.producer_name(), outer.producer_version(),
          outer.domain(),        outer.model_version(),
          outer.doc_string(),    graph.name(),
          graph.doc_string(),    {model.notes().metadata.begin(), model.notes().metadata.end()}};
}

std::map<std::string, std::string> ReadMetadata(const Node& node) {
  const onnx::NodeProto proto = ExtrasOf(node);
  std::map<std::string, std::string> entries;
  for (const Entry& entry : proto.metadata_props()) entries[entry.key()] = entry.value();
  return entries;
}

std::string WithMetadata(const Node& node, std::string_view key, std::string_view value) {
  onnx::NodeProto proto = ExtrasOf(node);
  Entry* entry = FindEntry(key, proto);
  if (!entry) entry = proto.add_metadata_props();
  entry->set_key(key);
  entry->set_value(value);
  return proto.SerializeAsString();
}

std::string WithInheritedMetadata(const Node& node, const Node& source) {
  if (source.extras().empty()) return node.extras();
  onnx::NodeProto proto = ExtrasOf(node);
  const onnx::NodeProto inherited = ExtrasOf(source);
  if (!proto.has_doc_string() && inherited.has_doc_string())
    proto.set_doc_string(inherited.doc_string());
  for (const Entry& entry : inherited.metadata_props()) {
    if (!FindEntry(entry.key(), proto)) *proto.add_metadata_props() = entry;
  }
  return proto.SerializeAsString();
}

std::string GraphNamed(std::string_view name) {
  onnx::GraphProto proto;
  proto.set_name(name);
  return proto.SerializeAsString();
}

}  // namespace tenon::core
