#include "graph/onnx/importer.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "graph/base/limits.h"
#include "graph/ir/contrib_attributes.h"
#include "graph/ir/signature.h"
#include "graph/ir/sort.h"
#include "graph/onnx/function_body.h"
#include "graph/onnx/trainable.h"
#include "graph/operators/traits.h"

namespace tenon::core {
namespace {

using onnx::AttributeProto;
using Opsets = std::vector<std::pair<std::string, int>>;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// ONNX adds a few opsets a year. Further ahead, nothing can be taken for granted.
constexpr int kMaxOpsetsAhead = 20;

// Of two imports of one domain the last counts, as in onnxruntime and in ONNX's checker.
template <class Imports>
StatusOr<Opsets> ReadOpsets(const Imports& imports) {
  absl::flat_hash_map<std::string_view, const onnx::OperatorSetIdProto*> last;
  for (const onnx::OperatorSetIdProto& import : imports) last[Domain(import.domain())] = &import;
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& import : imports) {
    if (last[Domain(import.domain())] != &import) continue;
    const int64_t version = import.version();
    const bool standard = Domain(import.domain()).empty();
    if (standard && version < 1)
      return Invalid("it uses opset ", version, ", which does not exist");
    if (standard && version > kLastOpset + kMaxOpsetsAhead) {
      return Unsupported("it uses opset ", version, ", which is too far past ", kLastOpset,
                         ", the last that tenon knows");
    }
    opsets.emplace_back(Domain(import.domain()), std::clamp<int64_t>(version, 0, INT32_MAX));
  }
  return opsets;
}

bool HoldsGraphs(const AttributeProto& proto) { return proto.has_g() || proto.graphs_size() > 0; }

bool IsConstantNode(const onnx::NodeProto& proto) {
  return proto.op_type() == "Constant" && Domain(proto.domain()).empty();
}

// The names that one graph defines.
struct Scope {
  const Value* Find(const std::string& name) const {
    const auto found = values.find(name);
    return found != values.end() ? found->second : outer ? outer->Find(name) : nullptr;
  }

  Status Define(const Value& value) {
    if (values.emplace(value.name(), &value).second) return OkStatus();
    return Invalid("'", value.name(), "' is defined twice in ", Path(value.graph()));
  }

  const Scope* outer;
  const Opsets& opsets;
  int depth;
  bool in_callee = false;
  absl::flat_hash_map<std::string_view, const Value*> values;
};

class Importer {
 public:
  Importer(Editor& editor, TensorReader& tensors, FunctionTable& functions,
           const ReadOptions& options)
      : editor_(editor), tensors_(tensors), functions_(functions), options_(options) {}

  // `proto` is on an arena.
  Status ImportGraph(onnx::GraphProto& proto, const Node* owner, GraphNotes notes, Scope scope) {
    if (scope.depth > kMaxNesting) return NestedTooDeeply();
    if (scope.in_callee) expanded_.nodes += proto.node_size() + 1;
    onnx::GraphProto& body = *google::protobuf::Arena::Create<onnx::GraphProto>(proto.GetArena());
    body.mutable_node()->Swap(proto.mutable_node());
    body.mutable_input()->Swap(proto.mutable_input());
    body.mutable_initializer()->Swap(proto.mutable_initializer());
    body.mutable_sparse_initializer()->Swap(proto.mutable_sparse_initializer());
    body.mutable_value_info()->Swap(proto.mutable_value_info());
    for (const auto& output : proto.output()) notes.outputs.push_back(ToDeclaration(output));
    proto.clear_output();
    notes.extras = proto.SerializeAsString();

    const Graph& graph = editor_.AddGraph(owner, std::move(notes));
    scope.values.reserve(body.input_size() + body.initializer_size() + body.node_size());
    RETURN_IF_ERROR(ImportInputs(body, graph, scope));
    RETURN_IF_ERROR(ImportInitializers(body, graph, scope));
    RETURN_IF_ERROR(ImportNodes(*body.mutable_node(), graph, scope));
    for (const auto& info : body.value_info()) {
      const auto found = scope.values.find(info.name());
      if (found != scope.values.end() && found->second->role() != Value::Role::kInput) {
        editor_.Declare(*found->second, ToDeclaration(info));
      }
    }
    RETURN_IF_ERROR(ImportResults(graph, scope));
    return SortNodes(graph, editor_);
  }

  Status ImportCall(const Node& node, const onnx::FunctionProto& function, const Opsets& outer,
                    int depth) {
    ASSIGN_OR_RETURN(const Expansion more, functions_.Measure(function, depth));
    RETURN_IF_ERROR(CheckExpansion({expanded_.nodes + more.nodes, expanded_.bytes + more.bytes}));
    ASSIGN_OR_RETURN(Opsets opsets, ReadOpsets(function.opset_import()));
    opsets.insert(opsets.end(), outer.begin(), outer.end());
    const OnArena<onnx::GraphProto> body;
    if (const Status bound = BindFunction(function, node, expanded_, *body); !bound.ok())
      return Within(Path(node), bound);
    return ImportGraph(*body, &node, {}, {nullptr, opsets, depth + 1, true});
  }

 private:
  Status ImportInputs(const onnx::GraphProto& proto, const Graph& graph, Scope& scope) {
    // Before IR version 4, every initializer is listed as an input, and none can be overridden.
    absl::flat_hash_set<std::string_view> constants;
    if (editor_.model().notes().ir_version < 4) {
      for (const auto& tensor : proto.initializer()) constants.insert(tensor.name());
    }
    for (const auto& info : proto.input()) {
      if (constants.contains(info.name())) continue;
      Declaration declaration = ToDeclaration(info);
      if (const auto& shape = declaration.type.shape; shape && shape->size() > kMaxRank) {
        return Unsupported("the input '", info.name(), "' has rank ", shape->size(),
                           ", and the limit is ", kMaxRank);
      }
      const Value* input = editor_.AddInput(graph, info.name());
      editor_.Declare(*input, std::move(declaration));
      RETURN_IF_ERROR(scope.Define(*input));
    }
    return OkStatus();
  }

  Status ImportInitializers(onnx::GraphProto& proto, const Graph& graph, Scope& scope) {
    for (onnx::TensorProto& stored : *proto.mutable_initializer()) {
      const std::string name = std::move(*stored.mutable_name());
      stored.clear_name();
      Storage storage{.external = stored.data_location() == onnx::TensorProto::EXTERNAL};
      StatusOr<Tensor> tensor = tensors_.Take(stored);
      storage.extras = stored.SerializeAsString();
      RETURN_IF_ERROR(AddTensor(name, std::move(tensor), std::move(storage), graph, scope));
    }
    for (onnx::SparseTensorProto& sparse : *proto.mutable_sparse_initializer()) {
      StatusOr<Tensor> tensor = tensors_.Take(sparse);
      Storage storage{Storage::Form::kSparseInitializer, false, sparse.SerializeAsString()};
      RETURN_IF_ERROR(
          AddTensor(sparse.values().name(), std::move(tensor), std::move(storage), graph, scope));
    }
    return OkStatus();
  }

  // Adds a constant, or the default of the input that has this name.
  Status AddTensor(const std::string& name, StatusOr<Tensor> tensor, Storage storage,
                   const Graph& graph, Scope& scope) {
    if (!tensor.ok()) return Within(absl::StrCat("tensor '", name, "'"), tensor.status());
    const auto found = scope.values.find(name);
    const Value* value = found == scope.values.end() ? nullptr : found->second;
    if (value && !value->tensor() && value->role() == Value::Role::kInput &&
        storage.form != Storage::Form::kConstantNode) {
      editor_.SetDefault(*value, *std::move(tensor));
    } else {
      value = editor_.AddConstant(graph, name, *std::move(tensor));
      RETURN_IF_ERROR(scope.Define(*value));
    }
    editor_.SetStorage(*value, std::move(storage));
    return OkStatus();
  }

  Status ImportConstantNode(onnx::NodeProto& proto, const Graph& graph, Scope& scope) {
    if (proto.output_size() != 1 || proto.attribute_size() != 1) {
      return Invalid(Path(graph), "/Constant '", proto.name(),
                     "': it must have one output and one attribute");
    }
    AttributeProto& attribute = *proto.mutable_attribute(0);
    Storage storage{.form = Storage::Form::kConstantNode,
                    .external = attribute.t().data_location() == onnx::TensorProto::EXTERNAL};
    StatusOr<Tensor> tensor = tensors_.TakeConstant(attribute);
    const std::string name = proto.output(0);
    proto.clear_output();
    storage.extras = proto.SerializeAsString();
    return AddTensor(name, std::move(tensor), std::move(storage), graph, scope);
  }

  StatusOr<Op> TakeOp(onnx::NodeProto& proto, const Opsets& opsets) {
    Attributes attributes;
    for (AttributeProto& stored : *proto.mutable_attribute()) {
      if (HoldsGraphs(stored)) continue;
      RETURN_IF_ERROR(tensors_.MakeWhole(stored));
      ASSIGN_OR_RETURN(attributes.emplace_back(), TakeAttribute(stored));
    }
    const std::string_view domain = Domain(proto.domain());
    const auto opset = absl::c_find_if(opsets, [&](const auto& o) { return o.first == domain; });
    if (opset == opsets.end() && domain.empty()) {
      return Invalid("the model imports no opset of the default domain; is the file truncated?");
    }
    Op op(domain, proto.op_type(), opset == opsets.end() ? 1 : opset->second,
          std::move(attributes));
    if (options_.define) op.Define(options_.define(op));
    if (!op.definition() && DescribeUnknownAttribute(op) &&
        !functions_.Find(domain, op.type(), proto.overload()))
      op.Hide();
    return op;
  }

  // Defines every output first, since a file need not list its nodes in order.
  Status ImportNodes(Nodes& protos, const Graph& graph, Scope& scope) {
    std::vector<std::pair<const Node*, onnx::NodeProto*>> nodes;
    nodes.reserve(protos.size());
    for (onnx::NodeProto& proto : protos) {
      if (IsConstantNode(proto)) {
        RETURN_IF_ERROR(ImportConstantNode(proto, graph, scope));
        continue;
      }
      StatusOr<Op> op = TakeOp(proto, scope.opsets);
      if (!op.ok()) {
        return Within(absl::StrCat(Path(graph), "/", proto.op_type(), " '", proto.name(), "'"),
                      op.status());
      }
      const absl::InlinedVector<const Value*, 8> unset(proto.input_size());
      const Node& node =
          editor_.AddNode(*std::move(op), unset, proto.output_size(), graph.return_node());
      for (const Value* output : node.outputs()) {
        editor_.SetName(*output, std::move(*proto.mutable_output(output->index())));
        if (output->name().empty()) {
          editor_.Omit(*output);
        } else {
          RETURN_IF_ERROR(scope.Define(*output));
        }
      }
      nodes.emplace_back(&node, &proto);
    }
    for (const auto& [node, proto] : nodes) RETURN_IF_ERROR(CompleteNode(*node, *proto, scope));
    return OkStatus();
  }

  Status CompleteNode(const Node& node, onnx::NodeProto& proto, const Scope& scope) {
    editor_.SetName(node, std::move(*proto.mutable_name()));
    for (int i = 0; i < proto.input_size(); ++i) {
      if (proto.input(i).empty()) continue;
      const Value* value = scope.Find(proto.input(i));
      if (!value) return Invalid(Path(node), ": its input '", proto.input(i), "' is not defined");
      editor_.SetInput(node, i, value);
    }
    for (AttributeProto& attribute : *proto.mutable_attribute()) {
      if (HoldsGraphs(attribute)) RETURN_IF_ERROR(ImportSubgraphs(node, attribute, scope));
    }
    // A call that passes a graph is left as an unknown operator.
    if (const Op& op = node.op(); !op.schema() && !op.definition() && node.subgraphs().empty()) {
      if (const auto* function = functions_.Find(op.domain(), op.type(), proto.overload()))
        RETURN_IF_ERROR(ImportCall(node, *function, scope.opsets, scope.depth));
    }
    proto.clear_name();
    proto.clear_input();
    proto.clear_output();
    proto.clear_op_type();
    proto.clear_domain();
    proto.clear_attribute();
    if (proto.ByteSizeLong() > 0) editor_.SetName(node, node.name(), proto.SerializeAsString());
    Status signature = CheckSignature(node);
    if (signature.ok()) return signature;
    const Op& op = node.op();
    if (op.opset() <= LastOpset(op.domain()) || HasTrait(op, Trait::kBuiltIn))
      return Within(Path(node), signature);
    editor_.Hide(node);
    return OkStatus();
  }

  Status ImportSubgraphs(const Node& node, AttributeProto& attribute, const Scope& scope) {
    if (attribute.name().empty()) return Invalid(Path(node), ": an attribute has no name");
    const Scope inner{&scope, scope.opsets, scope.depth + 1, scope.in_callee};
    if (attribute.has_g())
      return ImportGraph(*attribute.mutable_g(), &node, {attribute.name()}, inner);
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) {
      RETURN_IF_ERROR(ImportGraph(graph, &node, {attribute.name(), true}, inner));
    }
    return OkStatus();
  }

  Status ImportResults(const Graph& graph, const Scope& scope) {
    for (int i = 0; i < graph.num_results(); ++i) {
      const Declaration& output = graph.notes().outputs[i];
      const Value* value = scope.Find(output.name);
      if (!value) return Invalid(Path(graph), ": nothing produces its output '", output.name, "'");
      editor_.SetInput(graph.return_node(), i, value);
      if (value->producer() && !value->declaration()) editor_.Declare(*value, output);
    }
    return OkStatus();
  }

  Editor& editor_;
  TensorReader& tensors_;
  FunctionTable& functions_;
  const ReadOptions& options_;
  Expansion expanded_;
};

}  // namespace

StatusOr<std::unique_ptr<Model>> ImportModel(onnx::ModelProto& proto, TensorReader& tensors,
                                             const ReadOptions& options) {
  if (!proto.has_graph()) return Invalid("it is not an ONNX model: it has no graph");
  auto model = std::make_unique<Model>();
  ModelNotes& notes = model->notes();
  notes.ir_version = proto.ir_version();
  ASSIGN_OR_RETURN(notes.opsets, ReadOpsets(proto.opset_import()));
  for (const auto& entry : proto.metadata_props())
    notes.metadata.emplace_back(entry.key(), entry.value());

  FunctionTable functions;
  for (onnx::FunctionProto& function : *proto.mutable_functions()) {
    RETURN_IF_ERROR(
        Within(absl::StrCat("function '", function.name(), "'"), tensors.MakeWhole(function)));
    functions.Add(function);
  }
  for (onnx::TrainingInfoProto& info : *proto.mutable_training_info()) {
    if (info.has_initialization())
      RETURN_IF_ERROR(tensors.MakeWhole(*info.mutable_initialization()));
    if (info.has_algorithm()) RETURN_IF_ERROR(tensors.MakeWhole(*info.mutable_algorithm()));
  }
  AddTrainableInputs(proto);
  Editor editor(*model, Editor::Journal::kOff);
  Importer importer(editor, tensors, functions, options);
  RETURN_IF_ERROR(
      importer.ImportGraph(*proto.mutable_graph(), nullptr, {}, {nullptr, notes.opsets, 0}));

  proto.clear_graph();
  proto.clear_opset_import();
  proto.clear_metadata_props();
  tensors.external.NoteSources(proto);
  if (proto.ByteSizeLong() > kMaxProtoBytes) return TooLargeForOnnx();
  notes.extras = proto.SerializeAsString();
  return model;
}

Status ImportCallee(Editor& editor, const Node& node, const onnx::FunctionProto& function) {
  TensorReader tensors;
  FunctionTable none;
  return Importer(editor, tensors, none, {})
      .ImportCall(node, function, editor.model().notes().opsets, 0);
}

}  // namespace tenon::core
