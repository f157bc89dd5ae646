#include "runtime/api/loading.h"

#include "absl/algorithm/container.h"
#include "graph/ir/signature.h"
#include "inference/engine/annotation.h"
#include "inference/explain/reports.h"
#include "runtime/conversion/resizing.h"
#include "runtime/input_values.h"

namespace tenon {
namespace {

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

// A model that is too old to be read as it is may still be raised.
core::StatusOr<std::unique_ptr<core::Model>> Read(const Source& source, const Settings& settings,
                                                  core::ReadOptions options) {
  auto model = settings.Read(source, options);
  if (!core::IsTooOld(model.status()) || settings.target.operators.opset == 0) return model;
  options.raise_old_opset = true;
  return settings.Read(source, options);
}

core::StatusOr<core::Analysis> Analyze(std::unique_ptr<core::Model> model,
                                       core::SessionOptions options, const Settings& settings,
                                       Purpose purpose) {
  RETURN_IF_ERROR(core::FitValues(model->graph(), options.overrides));
  if (purpose == Purpose::kRun && core::ChangesFixedDims(options.overrides, *model)) {
    settings.Progress("repairing the sizes in the model");
    RETURN_IF_ERROR(core::ResizeInputs(*model, options, settings.Warner()));
    options.overrides = {};
  }
  return core::Analyze(std::move(model), options);
}

core::SessionOptions OptionsLike(const core::Model& like, const core::Model& model,
                                 const Settings& settings) {
  const core::InputOverrides& given = settings.inner.overrides;
  const auto has_input = [&](const std::string& name) {
    return std::ranges::count(model.graph().inputs(), name, &core::Value::name) > 0;
  };
  core::SessionOptions options = settings.inner;
  options.overrides = {.freeze_initializers = given.freeze_initializers};
  absl::c_copy_if(given.values, std::back_inserter(options.overrides.values),
                  [&](const auto& value) { return has_input(value.first); });
  for (const core::Value* input : like.graph().inputs()) {
    const auto& shape = input->declaration()->type.shape;
    if (shape && !(given.shapes.empty() && given.dims.empty()) && has_input(input->name()))
      options.overrides.shapes.emplace_back(input->name(), *shape);
  }
  return options;
}

// The types at a cut come from inferring the whole model, so this reads it a second time.
core::StatusOr<core::Analysis> Cut(const Source& source, const Settings& settings,
                                   core::ReadOptions options, const core::Analysis& whole,
                                   Purpose purpose) {
  const core::WriteOptions annotated = core::Annotated(*whole.inference);
  ASSIGN_OR_RETURN(options.new_inputs, Declare(settings.cut_at, whole, annotated));
  ASSIGN_OR_RETURN(options.new_outputs, Declare(settings.outputs_only, whole, annotated));
  ASSIGN_OR_RETURN(std::unique_ptr<core::Model> model, Read(source, settings, options));
  WarnOfInputsAroundTheCut(model->graph(), settings);
  const core::SessionOptions like = OptionsLike(*whole.model, *model, settings);
  return Analyze(std::move(model), like, settings, purpose);
}

}  // namespace

core::StatusOr<Loaded> Load(const Source& source, const Settings& settings, Purpose purpose) {
  Loaded loaded;
  const core::ReadOptions options = settings.ForReading(
      purpose != Purpose::kInfer || settings.target.precision != DType::kUnknown);
  ASSIGN_OR_RETURN(auto model, Read(source, settings, options));
  for (const std::string& warning : core::NewerModelWarnings(*model))
    settings.Log(Severity::kWarning, warning);
  loaded.original = core::CountModel(*model);
  const bool is_resized = core::ChangesFixedDims(settings.inner.overrides, *model);
  settings.Progress("inferring shapes");
  core::StatusOr<core::Analysis> whole =
      Analyze(std::move(model), settings.inner, settings, purpose);
  if (!whole.ok() && is_resized && settings.cuts()) {
    // What cannot be repaired may be what is cut off.
    ASSIGN_OR_RETURN(model, Read(source, settings, options));
    whole = Analyze(std::move(model), settings.inner, settings, Purpose::kCompare);
  }
  if (!whole.ok()) return settings.Blame(whole.status(), source);
  if (const auto warning = core::StaleDeclarationsWarning(*whole->inference))
    settings.Log(Severity::kWarning, *warning);
  ASSIGN_OR_RETURN(loaded.analysis, settings.cuts()
                                        ? Cut(source, settings, options, *whole, purpose)
                                        : std::move(whole));
  return loaded;
}

core::StatusOr<core::TargetReport> Convert(core::Analysis& analysis, const Settings& settings) {
  if (!settings.target.is_set()) return core::TargetReport();
  core::PipelineOptions options = settings.inner.pipeline;
  ASSIGN_OR_RETURN(options.inputs, settings.RealInputsFor(analysis.model->graph()));
  const auto has_data = [](const core::Value* weight) { return weight->tensor()->has_data(); };
  if (!absl::c_all_of(analysis.model->Constants(), has_data)) options.check = Check::kShapes;
  return core::TransformFor(settings.target, analysis, options, /*optimizes=*/false,
                            settings.Warner());
}

core::StatusOr<core::Analysis> AnalyzeLike(std::unique_ptr<core::Model> model,
                                           const core::Model& like, const Settings& settings) {
  const core::SessionOptions options = OptionsLike(like, *model, settings);
  return Analyze(std::move(model), options, settings, Purpose::kCompare);
}

}  // namespace tenon
