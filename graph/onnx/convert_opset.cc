#include "graph/onnx/convert_opset.h"

#include "absl/container/flat_hash_set.h"
#include "graph/onnx/old_opsets.h"
#include "onnx/inliner/inliner.h"

// ONNX's header for this defines every adapter inline, and takes half a minute to compile.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto& model, int target_version);
}  // namespace onnx::version_conversion

namespace tenon::core {

int64_t LeastIrVersion(int opset) {
  // From version 4 on.
  constexpr int kFirstOpsetOfIrVersion[] = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  return 3 +
         std::ranges::count_if(kFirstOpsetOfIrVersion, [&](int first) { return first <= opset; });
}

Status ConvertOpset(int opset, onnx::ModelProto& proto) {
  int64_t old = 0;
  for (const auto& import : proto.opset_import()) {
    if (Domain(import.domain()).empty()) old = import.version();
  }
  if (opset < old || opset > kLastOpset)
    return Invalid("its opset is ", old, ", and can only be raised, to at most ", kLastOpset);
  if (opset == old) return OkStatus();
  if (!proto.training_info().empty())
    return Unsupported("ONNX's version converter cannot convert its training_info");
  onnx::GraphProto& graph = *proto.mutable_graph();
  if (proto.ir_version() < 4 && LeastIrVersion(opset) >= 4) {
    // From IR version 4 on, these inputs would make the weights overridable.
    absl::flat_hash_set<std::string> weights;
    for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
    erase_if(*graph.mutable_input(),
             [&](const auto& input) { return weights.contains(input.name()); });
  }
  proto.set_ir_version(std::max(proto.ir_version(), LeastIrVersion(opset)));
  if (old > 0 && old < kFirstOpset && opset >= kFirstOpset) {
    RETURN_IF_ERROR(RaiseToFirstOpset(old, proto));
    if (opset == kFirstOpset) return OkStatus();
  }
  try {
    if (proto.functions_size() > 0) onnx::inliner::InlineLocalFunctions(proto, true);
    onnx::ModelProto converted = onnx::version_conversion::ConvertVersion(proto, opset);
    // It does not keep everything that it has no need of.
    onnx::GraphProto& result = *converted.mutable_graph();
    result.mutable_metadata_props()->Swap(proto.mutable_graph()->mutable_metadata_props());
    result.mutable_quantization_annotation()->Swap(graph.mutable_quantization_annotation());
    result.clear_value_info();
    proto.mutable_graph()->Swap(&result);
    proto.mutable_opset_import()->Swap(converted.mutable_opset_import());
  } catch (const std::exception& error) {
    return Unsupported("ONNX's version converter cannot raise it to opset ", opset, ": ",
                       error.what());
  }
  return OkStatus();
}

}  // namespace tenon::core
