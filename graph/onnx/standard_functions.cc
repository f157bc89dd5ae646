#include "graph/onnx/standard_functions.h"

#include "graph/onnx/importer.h"
#include "graph/onnx/schema.h"

namespace tenon::core {
namespace {

bool BuildBody(const onnx::OpSchema& schema, const Node& node, absl::Span<const Type> input_types,
               onnx::FunctionProto& function) {
  const int opset = node.op().opset();
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto* fixed = schema.HasFunction() ? schema.GetFunction(opset) : nullptr;
    if (fixed) function = *fixed;
    return fixed != nullptr;
  }
  onnx::NodeProto call;
  PutOp(node.op(), call);
  std::vector<onnx::TypeProto> types(input_types.size());
  for (int i = 0; i < node.num_inputs(); ++i) {
    call.add_input(node.input(i) ? "given" : "");
    PutType(input_types[i], types[i]);
  }
  for (const Value* output : node.outputs()) call.add_output(output->is_omitted() ? "" : "wanted");
  try {
    return schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types),
                                                function, opset);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

int64_t LeastIrVersion(int opset) {
  // From version 4 on.
  constexpr int kFirstOpsetOfIrVersion[] = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  return 3 +
         std::ranges::count_if(kFirstOpsetOfIrVersion, [&](int first) { return first <= opset; });
}

std::vector<StandardOperator> ListStandardOperators() {
  std::vector<StandardOperator> operators;
  for (const onnx::OpSchema& newest : onnx::OpSchemaRegistry::get_all_schemas()) {
    const onnx::OpSchema* known = FindOnnxSchema(newest.domain(), newest.Name(), kLastOpset);
    if (!known) continue;
    const onnx::OpSchema& schema = *known;
    operators.push_back({Op(schema.domain(), schema.Name(), schema.since_version()).name(),
                         schema.since_version(),
                         schema.HasFunction() || schema.HasContextDependentFunction()});
  }
  return operators;
}

StatusOr<bool> AttachStandardBody(Editor& editor, const Node& node,
                                  absl::Span<const Type> input_types) {
  const Op& op = node.op();
  const onnx::OpSchema* schema = FindOnnxSchema(op.domain(), op.type(), op.opset());
  onnx::FunctionProto function;
  if (!schema || !node.subgraphs().empty() || !BuildBody(*schema, node, input_types, function))
    return false;
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_type())
      *function.add_attribute_proto() = attribute.default_value;
  }
  RETURN_IF_ERROR(ImportCallee(editor, node, function));
  return true;
}

}  // namespace tenon::core
