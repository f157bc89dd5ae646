#include "tools/cli/revising.h"

#include "graph/revision.h"
#include "inference/annotation.h"
#include "runtime/agreement.h"

namespace tenon::core::cli {
namespace {

StatusOr<std::vector<Declaration>> Declare(const std::vector<std::string>& names,
                                           const Analysis& analysis,
                                           const WriteOptions& annotated) {
  std::vector<Declaration> declarations;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Value* value, FindTensor(*analysis.model, name));
    if (value->graph().owner())
      return Invalid("'", name, "' is inside ", Path(value->graph()),
                     ", where the model cannot be cut");
    if (std::ranges::count(declarations, name, &Declaration::name) > 0) continue;
    declarations.push_back({name, annotated.type_of(*value)});
    if (declarations.back().type.dtype == DType::kUnknown) {
      return Invalid("the type of '", name, "' is not known; `tenon explain` says why");
    }
  }
  return declarations;
}

// A cut that some path goes around keeps the input where that path starts.
void WarnOfInputsAroundTheCut(const Arguments& arguments, const Graph& graph) {
  for (const Value* input : graph.inputs()) {
    if (arguments.cut_at.empty() || input->tensor() || !input->is_used() ||
        std::ranges::count(arguments.cut_at, input->name()) > 0)
      continue;
    PrintWarning(absl::StrCat("the cut also needs the input '", input->name(), "', which ",
                              Path((*input->uses().begin()).user()), " reads"));
  }
}

StatusOr<std::unique_ptr<Session>> OpenPlainly(const Arguments& arguments,
                                               const Revision& revision) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadRevisedModel(arguments.model, revision));
  return Session::Create(std::move(model), {.pipeline = {.level = Level::kDisabled}});
}

StatusOr<Agreement> CompareOpsets(const Arguments& arguments, Revision revision) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> after, OpenPlainly(arguments, revision));
  revision.opset = 0;
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> before, OpenPlainly(arguments, revision));
  return CompareSessions(*before, *after, arguments.tolerance);
}

// The version converter is not tenon's, so its work is checked by running both models.
Status CheckConversion(const Arguments& arguments, const Revision& revision) {
  const StatusOr<Agreement> agreement = CompareOpsets(arguments, revision);
  if (!agreement.ok()) {
    PrintWarning(absl::StrCat("the conversion to opset ", revision.opset,
                              " could not be checked by running: ", agreement.status().message()));
  } else if (!agreement->mismatch.empty()) {
    return Invalid("ONNX's version converter changed what the model computes: ",
                   agreement->mismatch);
  }
  return OkStatus();
}

}  // namespace

Status ReviseAsAsked(const Arguments& arguments, Analysis& analysis) {
  if (arguments.cut_at.empty() && arguments.outputs_only.empty() && arguments.opset == 0)
    return OkStatus();
  const WriteOptions annotated = Annotated(*analysis.inference);
  Revision revision{.opset = arguments.opset};
  ASSIGN_OR_RETURN(revision.inputs, Declare(arguments.cut_at, analysis, annotated));
  ASSIGN_OR_RETURN(revision.outputs, Declare(arguments.outputs_only, analysis, annotated));
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadRevisedModel(arguments.model, revision));
  if (model->opset() != analysis.model->opset() &&
      arguments.session.pipeline.check != CheckMode::kOff) {
    RETURN_IF_ERROR(CheckConversion(arguments, revision));
  }

  Arguments remaining = arguments;
  remaining.session.overrides = CarryOverrides(arguments.session.overrides, analysis, *model);
  ASSIGN_OR_RETURN(Analysis revised, Analyze(std::move(model), remaining));
  std::swap(analysis, revised);
  WarnOfInputsAroundTheCut(arguments, analysis.model->graph());
  return OkStatus();
}

}  // namespace tenon::core::cli
