#include "runtime/execution/legalization.h"

#include "graph/onnx/standard_functions.h"
#include "kernels/base/kernel.h"
#include "runtime/execution/half_precision.h"
#include "runtime/execution/kernel_evaluator.h"

namespace tenon::core {
namespace {

// Gives a body to each standard operator that has no kernel. Returns whether any got one.
StatusOr<bool> ExpandFunctions(Model& model, const Inference& inference) {
  std::vector<const Node*> calls;
  ForEachNode(model.graph(), [&](const Node& node) {
    if (node.op().schema() && node.subgraphs().empty() && !FindKernel(node.op()))
      calls.push_back(&node);
  });
  return AttachStandardBodies(calls, model, inference);
}

// Exporters give one name to dims that differ, so a model that cannot succeed as it is declared may
// still run.
StatusOr<std::unique_ptr<Inference>> InferToRun(const Model& model, Assumptions assumptions) {
  StatusOr<std::unique_ptr<Inference>> declared =
      InferShapes(model, KernelEvaluator(), assumptions);
  if (declared.ok()) return declared;
  assumptions.share_names = false;
  StatusOr<std::unique_ptr<Inference>> apart = InferShapes(model, KernelEvaluator(), assumptions);
  return apart.ok() ? std::move(apart) : std::move(declared);
}

}  // namespace

StatusOr<bool> AttachStandardBodies(absl::Span<const Node* const> calls, Model& model,
                                    const Inference& inference) {
  Editor editor(model, Editor::Journal::kOff);
  bool expanded = false;
  for (const Node* call : calls) {
    std::vector<Type> types;
    for (const Value* input : call->inputs())
      types.push_back(input ? ToType(inference.fact(input)) : Type());
    ASSIGN_OR_RETURN(const bool attached, AttachStandardBody(editor, *call, types));
    expanded |= attached;
  }
  return expanded;
}

StatusOr<std::unique_ptr<Inference>> Legalize(Model& model, const Assumptions& assumptions,
                                              HalfRounding rounding) {
  ASSIGN_OR_RETURN(std::unique_ptr<Inference> inference, InferToRun(model, assumptions));
  if (rounding == HalfRounding::kAsOnnxruntime && PromoteHalfPrecision(model, *inference)) {
    ASSIGN_OR_RETURN(inference, InferToRun(model, assumptions));
  }
  // A body depends on its inputs' types, and may itself call for one.
  while (true) {
    ASSIGN_OR_RETURN(const bool expanded, ExpandFunctions(model, *inference));
    if (!expanded) break;
    ASSIGN_OR_RETURN(inference, InferToRun(model, assumptions));
  }
  return inference;
}

Status ExpandNewFunctions(Model& model, Inference& inference) {
  while (true) {
    ASSIGN_OR_RETURN(const bool expanded, ExpandFunctions(model, inference));
    if (!expanded) return OkStatus();
    inference.Restart();
  }
}

}  // namespace tenon::core
