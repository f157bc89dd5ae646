#include <mutex>

#include "graph/files/file.h"
#include "graph/onnx/model_stats.h"
#include "inference/explain/cost.h"
#include "inference/explain/dim_history.h"
#include "inference/explain/dot.h"
#include "inference/explain/reports.h"
#include "runtime/api/data_files.h"
#include "runtime/api/loading.h"
#include "runtime/api/pipeline_observer.h"
#include "runtime/optimize.h"

namespace tenon {

struct Model::Impl {
  core::Analysis analysis;
  // Even reading a fact may add to the pool of expressions.
  mutable std::mutex mutex;
  Settings settings;
  bool optimized = false;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Constraint> constraints;
  std::vector<std::string> requirements;
  std::vector<std::string> assumptions;
  ModelStats before;
  ModelStats after;
  PipelineReport report;
};

namespace {

using Impl = Access::ModelImpl;

const Impl& ImplOrEmpty(const Model& model) {
  return Access::ImplOf(model) ? *Access::ImplOf(model) : Empty<Impl>();
}

// Calls `function` with the model's analysis to itself.
template <class Function>
auto Inspect(const Model& model, const Function& function) {
  const Impl& impl = ImplOrEmpty(model);
  return Guard([&]() -> decltype(function(impl.analysis)) {
    if (!impl.analysis.model) return core::Invalid("the model is empty");
    const std::scoped_lock lock(impl.mutex);
    return function(impl.analysis);
  });
}

template <class Writer>
auto Write(const Model& model, const Writer& writer) {
  return Inspect(model, [&](const core::Analysis& analysis) {
    const Impl& impl = ImplOrEmpty(model);
    core::WriteOptions options =
        core::PrepareToSave(analysis, /*keep_constant_nodes=*/!impl.optimized);
    options.warn = [&](const std::string& warning) {
      impl.settings.Log(Severity::kWarning, warning);
    };
    return writer(*analysis.model, options);
  });
}

Type InferredType(const core::Value* value, const core::Inference& inference) {
  return FromCore(core::ToType(inference.fact(value)));
}

void Describe(Impl& impl) {
  const core::Inference& inference = *impl.analysis.inference;
  const core::Graph& graph = inference.model().graph();
  impl.inputs = InputPortsOf(graph);
  for (int i = 0; i < graph.num_results(); ++i)
    impl.outputs.push_back(
        {graph.notes().outputs[i].name, InferredType(graph.result(i), inference)});
  for (const core::Constraint& constraint : inference.constraints().list()) {
    const std::string condition = core::ToString(constraint.condition);
    impl.constraints.push_back(
        {condition, constraint.node ? core::Path(*constraint.node) : "", constraint.is_assumed()});
    (constraint.is_assumed() ? impl.assumptions : impl.requirements).push_back(condition);
  }
}

core::Status Transform(Impl& impl, const Settings& settings) {
  PipelineObserver observer(settings);
  ASSIGN_OR_RETURN(core::SessionOptions options, observer.Attach());
  ASSIGN_OR_RETURN(options.pipeline.inputs, settings.RealInputsFor(impl.analysis.model->graph()));
  settings.Progress("optimizing");
  ASSIGN_OR_RETURN(const core::TargetReport report,
                   core::TransformFor(settings.target, impl.analysis, options.pipeline,
                                      /*optimizes=*/true, settings.Warner()));
  if (const auto warning =
          core::OverridableWeightsWarning(impl.analysis.model->graph(), settings.remedy_format))
    settings.Log(Severity::kWarning, *warning);
  impl.report = observer.Finish(report.pipeline);
  impl.report.kept_in_float = report.precision.kept;
  impl.report.precision_error = report.precision.error;
  impl.optimized = true;
  return core::OkStatus();
}

core::StatusOr<Model> Make(const Source& source, const SessionOptions& options, bool optimize) {
  ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
  ASSIGN_OR_RETURN(Loaded loaded,
                   Load(source, *settings, optimize ? Purpose::kRun : Purpose::kInfer));
  auto impl = std::make_shared<Impl>();
  impl->analysis = std::move(loaded.analysis);
  impl->settings = *settings;
  impl->before = std::move(loaded.original);
  RETURN_IF_ERROR(optimize ? Transform(*impl, *settings)
                           : Convert(impl->analysis, *settings).status());
  impl->after = core::CountModel(*impl->analysis.model);
  Describe(*impl);
  Model model;
  Access::ImplOf(model) = std::move(impl);
  return model;
}

void ListTensors(const core::Graph& graph, const core::Inference& inference,
                 std::vector<TensorInfo>& tensors) {
  for (const core::Node& node : graph.nodes()) {
    for (const core::Value* output : node.outputs()) {
      const core::Fact& fact = inference.fact(output);
      if (core::CountsAsTensor(*output, fact))
        tensors.push_back({output->name(), InferredType(output, inference), fact.is_exact()});
    }
    for (const core::Graph* subgraph : node.subgraphs()) {
      if (!subgraph->is_callee()) ListTensors(*subgraph, inference, tensors);
    }
  }
}

// Calls `function` with the root causes, and with the tensor of that name or else null.
template <class Function>
auto InspectCauses(const Model& model, std::string_view tensor, const Function& function) {
  using Answer = std::invoke_result_t<Function, const core::Inference&, const core::RootCauses&,
                                      const core::Value*>;
  return Inspect(model, [&](const core::Analysis& analysis) -> Answer {
    ASSIGN_OR_RETURN(const core::Value* value, tensor.empty()
                                                   ? core::StatusOr<const core::Value*>(nullptr)
                                                   : core::FindTensor(*analysis.model, tensor));
    const core::RootCauses causes(*analysis.inference);
    return function(*analysis.inference, causes, value);
  });
}

}  // namespace

Result<Model> Optimize(const Source& source, const SessionOptions& options) {
  return Guard([&] { return Make(source, options, /*optimize=*/true); });
}

Result<Model> InferShapes(const Source& source, const SessionOptions& options) {
  return Guard([&] { return Make(source, options, /*optimize=*/false); });
}

const std::vector<Port>& Model::inputs() const { return ImplOrEmpty(*this).inputs; }
const std::vector<Port>& Model::outputs() const { return ImplOrEmpty(*this).outputs; }
const std::vector<std::string>& Model::requirements() const {
  return ImplOrEmpty(*this).requirements;
}
const std::vector<std::string>& Model::assumptions() const {
  return ImplOrEmpty(*this).assumptions;
}
const std::vector<Constraint>& Model::constraints() const { return ImplOrEmpty(*this).constraints; }
const ModelStats& Model::stats_before() const { return ImplOrEmpty(*this).before; }
const ModelStats& Model::stats_after() const { return ImplOrEmpty(*this).after; }
const PipelineReport& Model::report() const { return ImplOrEmpty(*this).report; }

Result<Type> Model::TypeOf(std::string_view tensor) const {
  return Inspect(*this, [&](const core::Analysis& analysis) -> core::StatusOr<Type> {
    ASSIGN_OR_RETURN(const core::Value* value, core::FindTensor(*analysis.model, tensor));
    return InferredType(value, *analysis.inference);
  });
}

Result<std::vector<TensorInfo>> Model::Tensors() const {
  return Inspect(*this, [&](auto& analysis) -> core::StatusOr<std::vector<TensorInfo>> {
    std::vector<TensorInfo> tensors;
    ListTensors(analysis.model->graph(), *analysis.inference, tensors);
    return tensors;
  });
}

Result<std::string> Model::Explain(std::string_view tensor) const {
  return InspectCauses(
      *this, tensor,
      [&](auto& inference, auto& causes, auto* value) -> core::StatusOr<std::string> {
        const core::RemedyFormat& format = impl_->settings.remedy_format;
        return value ? core::DescribeTensor(*value, inference, causes, format)
                     : core::DescribeModel(inference, causes, format);
      });
}

Result<Diagnosis> Model::Diagnose(std::string_view tensor) const {
  return InspectCauses(
      *this, tensor, [&](auto& inference, auto& causes, auto* value) -> core::StatusOr<Diagnosis> {
        Diagnosis diagnosis{causes.num_inexact()};
        for (const core::RootCause* cause : value ? causes.Of(*value) : causes.All())
          diagnosis.causes.push_back({cause->path, cause->reason,
                                      impl_->settings.remedy_format(cause->remedies), cause->cost});
        for (int axis = 0; value && axis < inference.fact(value).rank(); ++axis) {
          diagnosis.dims.push_back({core::ToString((*inference.fact(value).shape)[axis])});
          for (const auto& [where, what] : core::TraceDim(inference, *value, axis))
            diagnosis.dims.back().steps.push_back({where, what});
        }
        return diagnosis;
      });
}

Result<std::vector<Suggestion>> Model::Suggest() const {
  return Inspect(*this, [&](auto& analysis) -> core::StatusOr<std::vector<Suggestion>> {
    std::vector<Suggestion> suggestions;
    for (const auto& [remedy, path] : core::SuggestAssumptions(*analysis.inference))
      suggestions.push_back({impl_->settings.remedy_format({remedy}), path});
    return suggestions;
  });
}

Result<ModelInfo> Model::Info() const {
  return Inspect(*this, [&](auto& analysis) -> core::StatusOr<ModelInfo> {
    const auto extent = [](const core::TypeDim& dim) {
      return dim.name.empty() ? Extent(dim.size) : Extent(dim.name);
    };
    const core::Cost cost = core::EstimateCost(*analysis.inference);
    ModelInfo info{cost.parameters, extent(cost.flops), extent(cost.peak_bytes)};
    for (const auto& [node, flops, share, parameters] : cost.layers)
      info.layers.push_back(
          {core::Path(*node), node->op().name(), extent(flops), share, parameters});
    for (const core::Node* node : cost.uncounted) info.uncounted.push_back(core::Path(*node));
    return info;
  });
}

Status Model::WriteDot(const std::filesystem::path& path, std::string_view tensor) const {
  return InspectCauses(*this, tensor, [&](auto& inference, auto& causes, auto* value) {
    return core::WriteFile(path, core::ToDot(inference, causes, value));
  });
}

Status Model::RequireStatic() const {
  return Inspect(*this, [&](const core::Analysis& analysis) {
    return core::RequireStatic(*analysis.inference, impl_->settings.remedy_format);
  });
}

Status Model::Save(const std::filesystem::path& path) const {
  return Write(*this, [&](const core::Model& model, const core::WriteOptions& options) {
    return core::WriteModel(model, path, options);
  });
}

Result<std::string> Model::ToBytes() const { return Write(*this, core::ModelToBytes); }
Result<std::string> Model::ToText() const { return Write(*this, core::ModelToText); }

}  // namespace tenon
