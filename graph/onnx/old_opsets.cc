#include "graph/onnx/old_opsets.h"

#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "onnx/shape_inference/implementation.h"

namespace tenon::core {
namespace {

std::optional<onnx::AttributeProto> Take(std::string_view name, onnx::NodeProto& node) {
  auto& attributes = *node.mutable_attribute();
  const auto found =
      std::ranges::find_if(attributes, [&](const auto& a) { return a.name() == name; });
  if (found == attributes.end()) return std::nullopt;
  onnx::AttributeProto taken = *found;
  attributes.erase(found);
  return taken;
}

void Put(const Attribute& attribute, onnx::NodeProto& node) {
  PutAttribute(attribute, *node.add_attribute());
}

Ints IntsOf(const onnx::AttributeProto& attribute) {
  return {attribute.ints().begin(), attribute.ints().end()};
}

class Raiser {
 public:
  explicit Raiser(int64_t old) : old_(old) {}

  // Its value_info has what ONNX's inference found.
  Status Raise(onnx::GraphProto& graph) {
    for (const auto* infos : {&graph.input(), &graph.output(), &graph.value_info()}) {
      for (const onnx::ValueInfoProto& info : *infos) {
        if (const Type type = ToType(info.type()); type.shape)
          ranks_[info.name()] = std::ssize(*type.shape);
      }
    }
    for (const onnx::TensorProto& tensor : graph.initializer())
      ranks_[tensor.name()] = tensor.dims_size();
    graph.clear_value_info();
    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (onnx::NodeProto& node : nodes) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) RETURN_IF_ERROR(Raise(*attribute.mutable_g()));
      }
      if (Domain(node.domain()).empty() && node.output_size() > 0)
        RETURN_IF_ERROR(Within(absl::StrCat(node.op_type(), " '", node.output(0), "'"),
                               RaiseNode(node, graph)));
      *graph.add_node() = std::move(node);
    }
    return OkStatus();
  }

 private:
  Status RaiseNode(onnx::NodeProto& node, onnx::GraphProto& graph) const {
    const std::string& type = node.op_type();
    for (const char* name : {"consumed_inputs", "output_sequence"}) Take(name, node);
    if (const auto is_test = Take("is_test", node); is_test && is_test->i() == 0)
      return Unsupported("later opsets cannot say that it is in training");
    if (type == "Concat" && node.attribute().empty()) Put({"axis", int64_t{1}}, node);
    if (const auto pads = Take("paddings", node)) Put({"pads", IntsOf(*pads)}, node);
    if (const auto p = old_ < 2 && type.ends_with("LpPool") ? Take("p", node) : std::nullopt) {
      if (p->f() != 1 && p->f() != 2) return Unsupported("its p is neither 1 nor 2");
      Put({"p", static_cast<int64_t>(p->f())}, node);
    }
    if (const auto to = old_ < 6 && type == "Cast" ? Take("to", node) : std::nullopt)
      Put({"to", to->has_s() ? static_cast<int64_t>(DTypeFromName(absl::AsciiStrToLower(to->s())))
                             : to->i()},
          node);
    if (const auto shape = type == "Reshape" ? Take("shape", node) : std::nullopt) {
      onnx::TensorProto& constant = *graph.add_initializer();
      PutTensor(Tensor::Vector<int64_t>(IntsOf(*shape)), constant);
      constant.set_name(node.output(0) + "/opset 7 shape");
      node.add_input(constant.name());
    }
    if (const auto height = Take("height_scale", node), width = Take("width_scale", node);
        height && width) {
      Put({"scales", std::vector<float>{1, 1, height->f(), width->f()}}, node);
      if (const auto mode = Take("mode", node))
        Put({"mode", mode->s() == "bilinear" ? "linear" : mode->s()}, node);
    }
    return AlignSecondInput(node, graph);
  }

  // It used to be aligned with an axis of the first, and is now aligned with the end.
  Status AlignSecondInput(onnx::NodeProto& node, onnx::GraphProto& graph) const {
    static const auto& binary = *new absl::flat_hash_set<std::string_view>{
        "Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor"};
    const auto broadcasts = Take("broadcast", node);
    const auto given = binary.contains(node.op_type()) ? Take("axis", node) : std::nullopt;
    const bool is_prelu = node.op_type() == "PRelu";
    if (node.input_size() != 2 || !(is_prelu || (given && broadcasts && broadcasts->i() != 0)))
      return OkStatus();
    const auto first = ranks_.find(node.input(0));
    const auto second = ranks_.find(node.input(1));
    if (is_prelu && second != ranks_.end() && second->second != 1) return OkStatus();
    if (first == ranks_.end() || second == ranks_.end())
      return Unsupported("the ranks of its inputs are not known");
    const int64_t axis = is_prelu ? 1 : given->i() + (given->i() < 0 ? first->second : 0);
    if (axis < 0 || axis >= first->second - second->second) return OkStatus();
    Ints axes(first->second - second->second - axis);
    std::iota(axes.begin(), axes.end(), second->second);
    onnx::NodeProto& unsqueeze = *graph.add_node();
    PutOp(Op("", "Unsqueeze", kFirstOpset, {{"axes", axes}}), unsqueeze);
    unsqueeze.add_input(node.input(1));
    unsqueeze.add_output(node.output(0) + "/opset 7 operand");
    node.set_input(1, unsqueeze.output(0));
    return OkStatus();
  }

  const int64_t old_;
  absl::flat_hash_map<std::string, int64_t> ranks_;
};

}  // namespace

Status RaiseToFirstOpset(onnx::ModelProto& proto) {
  int64_t old = 0;
  for (const auto& import : proto.opset_import()) {
    if (Domain(import.domain()).empty()) old = import.version();
  }
  if (old <= 0 || old >= kFirstOpset) return OkStatus();
  try {
    onnx::shape_inference::InferShapes(proto);
  } catch (const std::exception& error) {
    return Invalid("ONNX cannot infer its shapes: ", error.what());
  }
  RETURN_IF_ERROR(Raiser(old).Raise(*proto.mutable_graph()));
  for (auto& import : *proto.mutable_opset_import()) {
    if (Domain(import.domain()).empty()) import.set_version(kFirstOpset);
  }
  return OkStatus();
}

}  // namespace tenon::core
