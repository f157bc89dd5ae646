#include "graph/onnx/function_body.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace tenon::core {
namespace {

struct Binding {
  absl::flat_hash_map<std::string, onnx::AttributeProto> attributes;
  absl::flat_hash_set<std::string> omitted;
};

void Bind(onnx::GraphProto& graph, const Binding& binding) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (std::string& input : *node.mutable_input()) {
      if (binding.omitted.contains(input)) input.clear();
    }
    for (int i = node.attribute_size() - 1; i >= 0; --i) {
      onnx::AttributeProto& attribute = *node.mutable_attribute(i);
      if (attribute.has_g()) Bind(*attribute.mutable_g(), binding);
      for (onnx::GraphProto& inner : *attribute.mutable_graphs()) Bind(inner, binding);
      if (attribute.ref_attr_name().empty()) continue;
      const auto given = binding.attributes.find(attribute.ref_attr_name());
      if (given == binding.attributes.end()) {
        node.mutable_attribute()->DeleteSubrange(i, 1);
      } else {
        const std::string name = attribute.name();
        attribute = given->second;
        attribute.set_name(name);
      }
    }
  }
}

}  // namespace

StatusOr<onnx::GraphProto> BindFunction(const onnx::FunctionProto& function, const Node& call) {
  if (call.num_inputs() > function.input_size() || call.num_outputs() > function.output_size()) {
    return Invalid("it has more operands than its function, which takes ", function.input_size(),
                   " inputs and gives ", function.output_size(), " outputs");
  }
  Binding binding;
  for (const auto& fallback : function.attribute_proto())
    binding.attributes[fallback.name()] = fallback;
  for (const Attribute& given : call.op().attributes()) {
    PutAttribute(given, binding.attributes[given.name] = {});
  }
  onnx::GraphProto graph;
  graph.set_name(function.name());
  for (int i = 0; i < function.input_size(); ++i) {
    if (call.input(i)) {
      graph.add_input()->set_name(function.input(i));
    } else {
      binding.omitted.insert(function.input(i));
    }
  }
  *graph.mutable_node() = function.node();
  for (const Value* output : call.outputs()) {
    std::string name = function.output(output->index());
    // A body that was built for this call does not make what the call omits.
    if (output->is_omitted()) {
      name = absl::StrCat("omitted output ", output->index());
      onnx::NodeProto& placeholder = *graph.add_node();
      PutOp(Op("", "Constant", kLastOpset, {{"value_int", int64_t{0}}}), placeholder);
      placeholder.add_output(name);
    }
    graph.add_output()->set_name(name);
  }
  *graph.mutable_value_info() = function.value_info();
  Bind(graph, binding);
  return graph;
}

}  // namespace tenon::core
