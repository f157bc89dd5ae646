#include "runtime/api/loading.h"

#include "graph/ir/signature.h"
#include "inference/engine/annotation.h"
#include "inference/explain/reports.h"
#include "runtime/checking/compare_models.h"

namespace tenon {
namespace {

constexpr double kConversionTolerance = 1e-3;
constexpr size_t kConversionRuns = 6;

core::StatusOr<std::vector<core::Declaration>> Declare(const std::vector<std::string>& names,
                                                       const core::Analysis& analysis,
                                                       const core::WriteOptions& annotated) {
  std::vector<core::Declaration> declarations;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const core::Value* value, core::FindTensor(*analysis.model, name));
    if (value->graph().owner())
      return core::Invalid("'", name, "' is inside ", core::Path(value->graph()),
                           ", where the model cannot be cut");
    if (std::ranges::count(declarations, name, &core::Declaration::name) > 0) continue;
    declarations.push_back({name, annotated.type_of(*value)});
    if (declarations.back().type.dtype == DType::kUnknown) {
      return core::Invalid("the type of '", name, "' is not known; explain that tensor to see why");
    }
  }
  return declarations;
}

// A cut that some path goes around keeps the input where that path starts.
void WarnOfInputsAroundTheCut(const core::Graph& graph, const Settings& settings) {
  for (const core::Value* input : graph.inputs()) {
    if (settings.cut_at.empty() || input->tensor() || !input->is_used() ||
        std::ranges::count(settings.cut_at, input->name()) > 0)
      continue;
    settings.Log(Severity::kWarning,
                 absl::StrCat("the cut also needs the input '", input->name(), "', which ",
                              core::Path((*input->uses().begin()).user()), " reads"));
  }
}

core::StatusOr<core::Agreement> CompareOpsets(const Source& source, const Settings& settings,
                                              core::ReadOptions options) {
  std::vector<std::unique_ptr<core::Session>> sessions;
  for (const int opset : {0, settings.opset}) {
    options.opset = opset;
    ASSIGN_OR_RETURN(auto model, settings.Read(source, options));
    ASSIGN_OR_RETURN(
        sessions.emplace_back(),
        core::Session::Create(std::move(model), {.pipeline = {.level = Level::kDisabled}}));
  }
  return core::CompareModels(sessions[0]->AsRunnable(), {sessions[1]->AsRunnable()},
                             {.tolerance = core::Tolerance::ForModels(kConversionTolerance),
                              .max_runs = kConversionRuns,
                              .extreme = false});
}

// The version converter is not tenon's, so its work is checked by running both models.
core::Status CheckConversion(const Source& source, const Settings& settings,
                             const core::ReadOptions& options) {
  const core::StatusOr<core::Agreement> agreement = CompareOpsets(source, settings, options);
  if (!agreement.ok()) {
    settings.Log(Severity::kWarning,
                 absl::StrCat("the conversion to opset ", settings.opset,
                              " could not be checked by running: ", agreement.status().message()));
  } else if (!agreement->mismatch.empty()) {
    return core::Invalid("ONNX's version converter changed what the model computes: ",
                         agreement->mismatch);
  }
  return core::OkStatus();
}

// The types at a cut come from inferring the whole model, so this reads it a second time.
core::StatusOr<core::Analysis> CutAndConvert(const Source& source, const Settings& settings,
                                             core::ReadOptions options,
                                             const core::Analysis& whole) {
  const core::WriteOptions annotated = core::Annotated(*whole.inference);
  options.opset = settings.opset;
  ASSIGN_OR_RETURN(options.new_inputs, Declare(settings.cut_at, whole, annotated));
  ASSIGN_OR_RETURN(options.new_outputs, Declare(settings.outputs_only, whole, annotated));
  ASSIGN_OR_RETURN(std::unique_ptr<core::Model> model, settings.Read(source, options));
  if (model->opset() != whole.model->opset() && settings.inner.pipeline.check != Check::kOff)
    RETURN_IF_ERROR(CheckConversion(source, settings, options));
  WarnOfInputsAroundTheCut(model->graph(), settings);
  return AnalyzeLike(std::move(model), *whole.model, settings);
}

// One that is too old to be read as it is may still be raised.
core::StatusOr<std::unique_ptr<core::Model>> ReadWhole(const Source& source,
                                                       const Settings& settings,
                                                       core::ReadOptions options) {
  auto model = settings.Read(source, options);
  if (!core::IsTooOld(model.status()) || settings.opset == 0) return model;
  options.opset = core::kFirstOpset;
  return settings.Read(source, options);
}

}  // namespace

core::StatusOr<Loaded> Load(const Source& source, const Settings& settings, bool require_weights) {
  Loaded loaded;
  const core::ReadOptions options = settings.ForReading(require_weights);
  ASSIGN_OR_RETURN(auto model, ReadWhole(source, settings, options));
  for (const std::string& warning : core::NewerModelWarnings(*model))
    settings.Log(Severity::kWarning, warning);
  settings.Progress("inferring shapes");
  core::StatusOr<core::Analysis> whole = core::Analyze(std::move(model), settings.inner);
  if (!whole.ok()) return settings.Blame(whole.status(), source);
  if (const auto warning = core::StaleDeclarationsWarning(*whole->inference))
    settings.Log(Severity::kWarning, *warning);
  loaded.original = core::CountModel(*whole->model);
  ASSIGN_OR_RETURN(loaded.analysis, settings.edits_graph()
                                        ? CutAndConvert(source, settings, options, *whole)
                                        : std::move(whole));
  return loaded;
}

core::StatusOr<core::Analysis> AnalyzeLike(std::unique_ptr<core::Model> model,
                                           const core::Model& like, const Settings& settings) {
  const core::InputOverrides& given = settings.inner.overrides;
  core::SessionOptions options = settings.inner;
  options.overrides = {.freeze_initializers = given.freeze_initializers};
  for (const core::Value* input : like.graph().inputs()) {
    const auto& shape = input->declaration()->type.shape;
    if (shape && !(given.shapes.empty() && given.dims.empty()) &&
        std::ranges::count(model->graph().inputs(), input->name(), &core::Value::name) > 0)
      options.overrides.shapes.emplace_back(input->name(), *shape);
  }
  return core::Analyze(std::move(model), options);
}

}  // namespace tenon
