#include "graph/onnx/exporter.h"

#include "graph/onnx/naming.h"
#include "graph/onnx/standard_functions.h"
#include "graph/onnx/trainable.h"

namespace tenon::core {
namespace {

using onnx::AttributeProto;

// Smaller tensors stay inline, where other tools' shape inference can read them.
constexpr int64_t kMinExternalBytes = 1024;

// onnxruntime refuses a graph in which two nodes share a name. The first of them keeps it.
void MakeNodeNamesUnique(onnx::GraphProto& graph) {
  absl::flat_hash_map<std::string_view, int> last_suffix(graph.node_size());
  std::vector<onnx::NodeProto*> repeats;
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (!node.name().empty() && !last_suffix.emplace(node.name(), 0).second)
      repeats.push_back(&node);
  }
  for (onnx::NodeProto* node : repeats) {
    std::string name = node->name();
    while (last_suffix.contains(name))
      name = absl::StrCat(node->name(), "_", ++last_suffix[node->name()]);
    node->set_name(name);
    last_suffix.emplace(node->name(), 0);
  }
}

onnx::NodeProto& AddNode(std::string_view type, std::initializer_list<std::string_view> inputs,
                         std::string_view output, onnx::GraphProto& graph) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(type);
  for (const std::string_view input : inputs) node.add_input(input);
  node.add_output(output);
  return node;
}

class Exporter {
 public:
  Exporter(const Model& model, const WriteOptions& options, const WeightWriters& weights)
      : model_(model), options_(options), weights_(weights), naming_(model) {
    for (int id = 0; id < model.num_values(); ++id) {
      const Storage* storage = model.value(id).storage();
      new_weights_external_ |= storage && storage->external;
    }
  }

  void Export(const Graph& graph, onnx::GraphProto& proto) {
    Restore(graph.notes().extras, proto);
    for (const Value* input : graph.inputs()) {
      PutInfo(TypeOf(*input, input->declaration()), input->declaration(), naming_.name(*input),
              *proto.add_input());
      if (input->tensor()) PutInitializer(*input, proto);
    }
    absl::flat_hash_set<std::string_view> outputs;
    for (const Naming::Result& result : naming_.results(graph)) outputs.insert(result.name);
    for (const Value* constant : naming_.constants(graph)) {
      const bool is_output = outputs.contains(naming_.name(*constant));
      PutConstant(*constant, is_output, proto);
      if (constant->declaration() && !is_output) PutValueInfo(*constant, proto);
    }
    for (const Node& node : graph.nodes()) {
      PutNode(node, *proto.add_node());
      for (const Value* output : node.outputs()) {
        if (!outputs.contains(naming_.name(*output))) PutValueInfo(*output, proto);
      }
    }
    for (int i = 0; i < graph.num_results(); ++i) PutResult(graph, i, proto);
    MakeNodeNamesUnique(proto);
  }

 private:
  Type TypeOf(const Value& value, const Declaration* declared) const {
    Type type = options_.type_of ? options_.type_of(value) : Type();
    if (type.kind == Kind::kTensor || type.kind == Kind::kSequence) return type;
    return declared ? declared->type : Type();
  }

  static void PutInfo(const Type& type, const Declaration* declared, const std::string& name,
                      onnx::ValueInfoProto& info) {
    if (declared) Restore(declared->extras, info);
    info.set_name(name);
    if (type.kind != Kind::kUnknown) PutType(type, *info.mutable_type());
  }

  void PutValueInfo(const Value& value, onnx::GraphProto& proto) const {
    const std::string& name = naming_.name(value);
    if (name.empty()) return;
    const Type type = TypeOf(value, value.declaration());
    if (value.declaration() || type.dtype != DType::kUnknown)
      PutInfo(type, value.declaration(), name, *proto.add_value_info());
  }

  // Identity takes sequences only from opset 14 on. Before, an item is added and taken off again.
  void PutIdentity(const std::string& from, const std::string& to, const Type& type,
                   onnx::GraphProto& proto) const {
    const bool is_old = model_.opset() > 0 && model_.opset() < 14;
    if (!is_old || type.kind != Kind::kSequence || type.dtype == DType::kUnknown) {
      AddNode("Identity", {from}, to, proto);
      return;
    }
    const std::string item = naming_.Unused(to + "_item");
    const std::string longer = naming_.Unused(to + "_longer");
    AttributeProto& value = *AddNode("Constant", {}, item, proto).add_attribute();
    value.set_name("value");
    value.set_type(AttributeProto::TENSOR);
    PutTensorHeader(Tensor(type.dtype, {0}, nullptr, nullptr), *value.mutable_t());
    AddNode("SequenceInsert", {from, item}, longer, proto);
    AddNode("SequenceErase", {longer}, to, proto);
  }

  void PutResult(const Graph& graph, int index, onnx::GraphProto& proto) const {
    const Naming::Result& result = naming_.results(graph)[index];
    const Declaration& declared = graph.notes().outputs[index];
    const Type type = TypeOf(*graph.result(index), &declared);
    if (result.needs_identity)
      PutIdentity(naming_.name(*graph.result(index)), result.name, type, proto);
    onnx::ValueInfoProto& info = *proto.add_output();
    PutInfo(type, &declared, result.name, info);
    // ONNX's checker wants a rank on the model's outputs, and onnxruntime on those of a Scan's
    // body. So one that is not known stays as declared.
    Type written = ToType(info.type());
    const bool needs_rank = !graph.owner() || graph.owner()->Is("Scan");
    if (needs_rank && !written.shape && declared.type.shape) {
      written.shape.emplace(declared.type.shape->size());
      PutType(written, *info.mutable_type());
    }
    // After no trip, a Loop's scan output has the shape that is declared here.
    const bool is_scan_output =
        graph.owner() && graph.owner()->Is("Loop") && index > graph.owner()->num_inputs() - 2;
    if (is_scan_output && index > 0 && declared.type.shape) {
      const auto& dims = *declared.type.shape;
      if (!written.shape || written.shape->size() != dims.size())
        written.shape.emplace(dims.size());
      for (size_t i = 0; i < dims.size(); ++i) {
        if (dims[i].size >= 0) (*written.shape)[i] = dims[i];
      }
      PutType(written, *info.mutable_type());
    }
  }

  void PutNode(const Node& node, onnx::NodeProto& proto) {
    Restore(node.extras(), proto);
    if (!node.name().empty()) proto.set_name(node.name());
    PutOp(node.op(), proto);
    for (int i = 0; i < node.num_inputs(); ++i) {
      proto.add_input(node.input(i) ? naming_.name(*node.input(i)) : "");
    }
    for (const Value* output : node.outputs()) proto.add_output(naming_.name(*output));
    AttributeProto* attribute = nullptr;
    for (const Graph* subgraph : node.subgraphs()) {
      if (subgraph->is_callee()) continue;
      const GraphNotes& notes = subgraph->notes();
      if (!attribute || attribute->name() != notes.attribute) attribute = proto.add_attribute();
      attribute->set_name(notes.attribute);
      attribute->set_type(notes.in_list ? AttributeProto::GRAPHS : AttributeProto::GRAPH);
      Export(*subgraph, notes.in_list ? *attribute->add_graphs() : *attribute->mutable_g());
    }
  }

  void PutConstant(const Value& constant, bool is_output, onnx::GraphProto& proto) {
    const Storage* storage = constant.storage();
    const bool was_node = storage && storage->form == Storage::Form::kConstantNode;
    // Before IR version 4 an initializer has to be an input too, and none is to be added.
    const bool old_format = model_.notes().ir_version < 4;
    const bool prefers_node = is_output || old_format;
    if (was_node ? options_.keep_constant_nodes || prefers_node || !constant.tensor()->has_data()
                 : !storage && prefers_node) {
      return PutConstantNode(constant, *proto.add_node());
    }
    if (old_format) {
      const Tensor& tensor = *constant.tensor();
      Type type{Kind::kTensor, false, tensor.dtype(), std::vector<TypeDim>()};
      for (const int64_t size : tensor.shape()) type.shape->push_back({size});
      onnx::ValueInfoProto& input = *proto.add_input();
      input.set_name(naming_.name(constant));
      PutType(type, *input.mutable_type());
    }
    PutInitializer(constant, proto);
  }

  void PutConstantNode(const Value& constant, onnx::NodeProto& node) {
    node.set_op_type("Constant");
    if (constant.storage()) Restore(constant.storage()->extras, node);
    node.add_output(naming_.name(constant));
    // A value that was not spelled as a tensor is still there.
    if (node.attribute_size() > 0 && !node.attribute(0).has_t()) return;
    AttributeProto& value =
        node.attribute_size() > 0 ? *node.mutable_attribute(0) : *node.add_attribute();
    value.set_name("value");
    value.set_type(AttributeProto::TENSOR);
    PutElements(constant, *value.mutable_t());
  }

  void PutInitializer(const Value& value, onnx::GraphProto& proto) {
    const Storage* storage = value.storage();
    if (storage && storage->form == Storage::Form::kSparseInitializer) {
      onnx::SparseTensorProto& sparse = *proto.add_sparse_initializer();
      Restore(storage->extras, sparse);
      sparse.mutable_values()->set_name(naming_.name(value));
      return;
    }
    onnx::TensorProto& tensor = *proto.add_initializer();
    if (storage && storage->form == Storage::Form::kInitializer) Restore(storage->extras, tensor);
    tensor.set_name(naming_.name(value));
    PutElements(value, tensor);
  }

  void PutElements(const Value& value, onnx::TensorProto& proto) {
    const Tensor& tensor = *value.tensor();
    if (!tensor.has_data()) return;  // `proto` still has the reference to the absent file
    const bool large = tensor.byte_size() >= kMinExternalBytes && tensor.dtype() != DType::kString;
    const bool wanted = value.storage() ? value.storage()->external : new_weights_external_;
    if (weights_.external && large && (wanted || weights_.all_external)) {
      weights_.external->Put(tensor, proto);
    } else if (weights_.embedded) {
      weights_.embedded->Put(tensor, proto);
    } else {
      PutTensor(tensor, proto);
    }
  }

  const Model& model_;
  const WriteOptions& options_;
  const WeightWriters weights_;
  const Naming naming_;
  bool new_weights_external_ = false;
};

bool HasStandardNode(const onnx::GraphProto& graph) {
  const auto holds_one = [](const AttributeProto& attribute) {
    return HasStandardNode(attribute.g()) ||
           std::ranges::any_of(attribute.graphs(), HasStandardNode);
  };
  return std::ranges::any_of(graph.node(), [&](const onnx::NodeProto& node) {
    return node.domain().empty() || std::ranges::any_of(node.attribute(), holds_one);
  });
}

// Saving may add an Identity or a Constant to a model that had no use for the default domain.
void ImportDefaultDomain(onnx::ModelProto& proto) {
  int64_t version = kLastOpset;
  while (version > kFirstOpset && LeastIrVersion(static_cast<int>(version)) > proto.ir_version())
    --version;
  for (const onnx::FunctionProto& function : proto.functions()) {
    for (const onnx::OperatorSetIdProto& import : function.opset_import()) {
      if (import.domain().empty()) version = import.version();
    }
  }
  proto.add_opset_import()->set_version(version);
}

}  // namespace

void ExportModel(const Model& model, const WriteOptions& options, const WeightWriters& weights,
                 onnx::ModelProto& proto) {
  Restore(model.notes().extras, proto);
  TakeSources(proto);
  if (model.notes().ir_version != proto.ir_version())
    proto.set_ir_version(model.notes().ir_version);
  for (const auto& [domain, version] : model.notes().opsets) {
    onnx::OperatorSetIdProto& import = *proto.add_opset_import();
    import.set_domain(domain);
    import.set_version(version);
  }
  for (const auto& [key, value] : model.notes().metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  Exporter(model, options, weights).Export(model.graph(), *proto.mutable_graph());
  RemoveTrainableInputs(proto);
  if (model.opset() == 0 && HasStandardNode(proto.graph())) ImportDefaultDomain(proto);
}

}  // namespace tenon::core
