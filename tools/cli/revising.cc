#include "tools/cli/revising.h"

#include "graph/revision.h"
#include "inference/annotation.h"
#include "runtime/comparison.h"
#include "runtime/random_inputs.h"

namespace tenon::cli {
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

// The version converter is not tenon's, so its work is checked by running both models. Gives how
// they differ, or an empty string; an error means that they could not be compared.
StatusOr<std::string> CompareOpsets(const Arguments& arguments, Revision revision) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> after, OpenPlainly(arguments, revision));
  revision.opset = 0;
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> before, OpenPlainly(arguments, revision));
  Random random;
  ASSIGN_OR_RETURN(const std::vector<NamedDatum> inputs,
                   CompleteRandomly({}, before->inference(), {2, 5}, random));
  ASSIGN_OR_RETURN(const std::vector<NamedDatum> expected, before->Run(inputs));
  const StatusOr<std::vector<NamedDatum>> actual = after->Run(inputs);
  if (!actual.ok()) return std::string(actual.status().message());
  for (size_t i = 0; i < expected.size(); ++i) {
    const Status same = CompareData((*actual)[i].datum, expected[i].datum, 1e-3);
    if (!same.ok()) return absl::StrCat("the output '", expected[i].name, "' ", same.message());
  }
  return "";
}

Status CheckConversion(const Arguments& arguments, const Revision& revision, const Model& model) {
  bool draws = false;
  ForEachNode(model.graph(),
              [&](const Node& node) { draws |= node.op().IsRandom() && !node.Is("Dropout"); });
  const StatusOr<std::string> difference =
      draws ? Unsupported("it draws random numbers") : CompareOpsets(arguments, revision);
  if (!difference.ok()) {
    PrintWarning(absl::StrCat("the conversion to opset ", revision.opset,
                              " could not be checked by running: ", difference.status().message()));
  } else if (!difference->empty()) {
    return Invalid("ONNX's version converter changed what the model computes: ", *difference);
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
    RETURN_IF_ERROR(CheckConversion(arguments, revision, *model));
  }

  // The inputs that stay take the shapes that the options gave them; the others may be gone.
  Arguments remaining = arguments;
  InputOverrides& overrides = remaining.session.overrides;
  overrides = {.freeze_initializers = overrides.freeze_initializers};
  for (const Value* old : analysis.model->graph().inputs()) {
    const std::optional<std::vector<TypeDim>> shape = annotated.type_of(*old).shape;
    if (shape && std::ranges::count(model->graph().inputs(), old->name(), &Value::name) > 0)
      overrides.shapes.emplace_back(old->name(), *shape);
  }
  ASSIGN_OR_RETURN(Analysis revised, Analyze(std::move(model), remaining));
  std::swap(analysis, revised);
  WarnOfInputsAroundTheCut(arguments, analysis.model->graph());
  return OkStatus();
}

}  // namespace tenon::cli
