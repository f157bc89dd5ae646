#include "runtime/api/prepared_model.h"

#include "graph/onnx/metadata.h"
#include "runtime/api/loading.h"
#include "runtime/api/pipeline_observer.h"
#include "runtime/conversion/resizing.h"

namespace tenon {
namespace {

std::vector<Port> PortsOf(const std::vector<core::Session::Port>& inner) {
  std::vector<Port> ports;
  for (const auto& port : inner)
    ports.push_back({port.name, FromCore(port.type), port.has_default});
  return ports;
}

// Takes out of `options` the overrides that it has applied.
core::StatusOr<std::unique_ptr<core::Model>> ReadToRun(const Source& source,
                                                       const Settings& settings,
                                                       core::SessionOptions& options) {
  if (!settings.cuts() && !settings.target.is_set() && options.overrides.values.empty()) {
    ASSIGN_OR_RETURN(auto model, settings.Read(source, settings.ForReading()));
    if (!core::ChangesFixedDims(options.overrides, *model)) return model;
  }
  ASSIGN_OR_RETURN(Loaded loaded, Load(source, settings, Purpose::kRun));
  RETURN_IF_ERROR(Convert(loaded.analysis, settings).status());
  options.overrides = {};
  return std::move(loaded.analysis.model);
}

}  // namespace

core::StatusOr<std::unique_ptr<PreparedModel>> Prepare(const Source& source, const Settings& given,
                                                       core::WeightIndex& weights) {
  auto prepared = std::make_unique<PreparedModel>();
  Settings settings = given;
  settings.inner.threads = 1;
  settings.inner.weights = &weights;
  settings.logger = [&](Severity severity, std::string_view message) {
    prepared->messages.emplace_back(severity, message);
    given.Log(severity, message);
  };
  PipelineObserver observer(settings);
  ASSIGN_OR_RETURN(core::SessionOptions options, observer.Attach());
  ASSIGN_OR_RETURN(auto model, ReadToRun(source, settings, options));
  ASSIGN_OR_RETURN(options.pipeline.inputs, settings.RealInputsFor(model->graph()));
  settings.Progress("optimizing");
  prepared->metadata = core::ReadMetadata(*model);
  auto created = core::Session::Create(std::move(model), options);
  if (!created.ok()) return settings.Blame(created.status(), source);
  prepared->inner = *std::move(created);
  prepared->inputs = PortsOf(prepared->inner->inputs());
  prepared->outputs = PortsOf(prepared->inner->outputs());
  prepared->report = observer.Finish(prepared->inner->report());
  return prepared;
}

}  // namespace tenon
