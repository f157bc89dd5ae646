#include <mutex>

#include "inference/annotation.h"
#include "runtime/analysis.h"
#include "runtime/api/settings.h"
#include "runtime/reports.h"

namespace tenon {

struct Model::Impl {
  core::Analysis analysis;
  // Even reading a fact may add to the pool of expressions.
  mutable std::mutex mutex;
  bool optimized = false;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> requirements;
  std::vector<std::string> assumptions;
  int64_t nodes_before = 0;
  int64_t nodes_after = 0;
  std::vector<Violation> violations;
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
    const bool keep_constant_nodes = !ImplOrEmpty(model).optimized;
    return writer(*analysis.model, core::PrepareToSave(analysis, keep_constant_nodes));
  });
}

Type InferredType(const core::Value* value, const core::Inference& inference) {
  return FromCore(core::ToType(inference.fact(value), [](const core::Symbol&) { return "?"; }));
}

void Describe(Impl& impl) {
  const core::Inference& inference = *impl.analysis.inference;
  const core::Graph& graph = inference.model().graph();
  for (const core::Value* input : graph.inputs()) {
    impl.inputs.push_back(
        {input->name(), FromCore(input->declaration()->type), input->tensor() != nullptr});
  }
  for (int i = 0; i < graph.num_results(); ++i)
    impl.outputs.push_back(
        {graph.notes().outputs[i].name, InferredType(graph.result(i), inference)});
  for (const core::Constraint& constraint : inference.constraints().list()) {
    (constraint.is_assumed() ? impl.assumptions : impl.requirements)
        .push_back(core::ToString(constraint.condition));
  }
}

void DropUnusedImports(core::Model& model, std::vector<std::string> domains) {
  if (domains.empty()) return;
  core::ForEachNode(model.graph(),
                    [&](const core::Node& node) { std::erase(domains, node.op().domain()); });
  std::erase_if(model.notes().opsets,
                [&](const auto& import) { return std::ranges::count(domains, import.first) > 0; });
}

core::Status Transform(Impl& impl, const Settings& settings) {
  core::Model& model = *impl.analysis.model;
  core::PipelineOptions pipeline = settings.ForCore().pipeline;
  pipeline.level = std::min(pipeline.level, core::Level::kExtended);
  ASSIGN_OR_RETURN(const core::PipelineReport report,
                   core::RunPipeline(model, *impl.analysis.inference, pipeline));
  if (const auto warning = core::OverridableWeightsWarning(model.graph()))
    settings.Log(Severity::kWarning, *warning);
  impl.violations = settings.LogViolations(report);
  impl.nodes_after = core::TakeCensus(model).nodes;
  impl.optimized = true;
  return core::OkStatus();
}

core::StatusOr<Model> Load(const Source& source, const SessionOptions& options, bool optimize) {
  ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
  std::vector<std::string> gained;
  ASSIGN_OR_RETURN(auto read, settings->Read(source, /*require_weights=*/optimize, &gained));
  core::StatusOr<core::Analysis> analysis = core::Analyze(std::move(read), settings->inner);
  if (!analysis.ok()) return settings->Blame(analysis.status(), source);
  if (const auto warning = core::StaleDeclarationsWarning(*analysis->inference))
    settings->Log(Severity::kWarning, *warning);

  auto impl = std::make_shared<Impl>();
  impl->analysis = *std::move(analysis);
  impl->nodes_before = impl->nodes_after = core::TakeCensus(*impl->analysis.model).nodes;
  if (optimize) RETURN_IF_ERROR(Transform(*impl, *settings));
  DropUnusedImports(*impl->analysis.model, std::move(gained));
  Describe(*impl);
  Model model;
  Access::ImplOf(model) = std::move(impl);
  return model;
}

}  // namespace

Result<Model> Optimize(const Source& source, const SessionOptions& options) {
  return Guard([&] { return Load(source, options, /*optimize=*/true); });
}

Result<Model> InferShapes(const Source& source, const SessionOptions& options) {
  return Guard([&] { return Load(source, options, /*optimize=*/false); });
}

const std::vector<Port>& Model::inputs() const { return ImplOrEmpty(*this).inputs; }
const std::vector<Port>& Model::outputs() const { return ImplOrEmpty(*this).outputs; }
const std::vector<std::string>& Model::requirements() const {
  return ImplOrEmpty(*this).requirements;
}
const std::vector<std::string>& Model::assumptions() const {
  return ImplOrEmpty(*this).assumptions;
}
int64_t Model::nodes_before() const { return ImplOrEmpty(*this).nodes_before; }
int64_t Model::nodes_after() const { return ImplOrEmpty(*this).nodes_after; }
const std::vector<Violation>& Model::violations() const { return ImplOrEmpty(*this).violations; }

Result<Type> Model::TypeOf(std::string_view tensor) const {
  return Inspect(*this, [&](const core::Analysis& analysis) -> core::StatusOr<Type> {
    ASSIGN_OR_RETURN(const core::Value* value, core::FindTensor(*analysis.model, tensor));
    return InferredType(value, *analysis.inference);
  });
}

Result<std::string> Model::Explain(std::string_view tensor) const {
  return Inspect(*this, [&](const core::Analysis& analysis) -> core::StatusOr<std::string> {
    const core::RootCauses causes(*analysis.inference);
    if (tensor.empty()) return core::DescribeModel(*analysis.inference, causes);
    ASSIGN_OR_RETURN(const core::Value* value, core::FindTensor(*analysis.model, tensor));
    return core::DescribeTensor(*value, *analysis.inference, causes);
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
