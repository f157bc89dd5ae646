#include "graph/onnx/metadata.h"
#include "runtime/api/data_files.h"
#include "runtime/api/loading.h"
#include "runtime/api/pipeline_observer.h"
#include "runtime/checking/runnable_inputs.h"
#include "runtime/conversion/resizing.h"

namespace tenon {

struct Session::Impl {
  std::unique_ptr<core::Session> inner;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
  PipelineReport report;
  Settings settings;
  // Drawing inputs adds to the pool of expressions.
  mutable std::mutex mutex;
};

namespace {

std::vector<Port> PortsOf(const std::vector<core::Session::Port>& inner) {
  std::vector<Port> ports;
  for (const auto& port : inner)
    ports.push_back({port.name, FromCore(port.type), port.has_default});
  return ports;
}

// The session's own graph may hold operators that no file can, so this one is optimized apart. The
// session finds and logs the same violations.
core::Status SaveOptimized(const Source& source, SessionOptions options,
                           const std::filesystem::path& path) {
  const Result<Model> model = Optimize(
      source,
      options.SetLogger([](Severity, std::string_view) {}).WriteReproducers({}).DumpAfter({}));
  return ToCore(model.ok() ? model->Save(path) : model.status());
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

Result<Session> Session::Create(const Source& source, const SessionOptions& options) {
  return Guard([&]() -> core::StatusOr<Session> {
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    if (!settings->optimized_model.empty())
      RETURN_IF_ERROR(SaveOptimized(source, options, settings->optimized_model));
    PipelineObserver observer(*settings);
    ASSIGN_OR_RETURN(core::SessionOptions inner, observer.Attach());
    ASSIGN_OR_RETURN(auto model, ReadToRun(source, *settings, inner));
    ASSIGN_OR_RETURN(inner.pipeline.inputs, settings->RealInputsFor(model->graph()));
    settings->Progress("optimizing");
    auto impl = std::make_shared<Impl>();
    impl->metadata = core::ReadMetadata(*model);
    auto created = core::Session::Create(std::move(model), inner);
    if (!created.ok()) return settings->Blame(created.status(), source);
    impl->inner = *std::move(created);
    impl->inputs = PortsOf(impl->inner->inputs());
    impl->outputs = PortsOf(impl->inner->outputs());
    impl->report = observer.Finish(impl->inner->report());
    impl->settings = *settings;
    Session session;
    session.impl_ = std::move(impl);
    return session;
  });
}

const Session::Impl& Session::impl() const { return impl_ ? *impl_ : Empty<Impl>(); }
const std::vector<Port>& Session::inputs() const { return impl().inputs; }
const std::vector<Port>& Session::outputs() const { return impl().outputs; }
const Metadata& Session::metadata() const { return impl().metadata; }
const PipelineReport& Session::report() const { return impl().report; }

Result<std::vector<Datum>> Session::Run(const std::vector<Input>& inputs,
                                        const std::vector<std::string>& outputs,
                                        const std::stop_token& stop, Profile* profile) const {
  return RunInto(inputs, {}, outputs, stop, profile);
}

Result<std::vector<Datum>> Session::RunInto(const std::vector<Input>& inputs,
                                            const std::vector<OutputBuffer>& buffers,
                                            const std::vector<std::string>& outputs,
                                            const std::stop_token& stop, Profile* profile) const {
  return Guard([&]() -> core::StatusOr<std::vector<Datum>> {
    if (!impl_) return core::Invalid("the session has no model");
    ASSIGN_OR_RETURN(const auto bound, ToCore(inputs, impl_->inputs));
    core::RunOptions options{.outputs = outputs, .stop = stop};
    for (const auto& [name, memory] : buffers)
      options.buffers.push_back({name, {memory.data(), memory.size()}});
    if (profile) {
      std::shared_ptr<Access::ProfileImpl>& log = Access::ImplOf(*profile);
      if (!log) log = std::make_shared<Access::ProfileImpl>();
      if (log->sessions.empty() || log->sessions.back() != impl_) log->sessions.push_back(impl_);
      options.on_node = [&log](const core::Node& node, auto start, auto end) {
        log->events.push_back({&node, start, end});
      };
      options.on_value = [&log](const core::Value& value, const core::Datum& datum) {
        const auto* tensor = std::get_if<core::Tensor>(&datum);
        if (tensor && value.index() == 0) log->events.back().shape = tensor->shape();
      };
    }
    ASSIGN_OR_RETURN(std::vector<core::NamedDatum> named, impl_->inner->Run(bound, options));
    std::vector<Datum> results;
    for (core::NamedDatum& output : named) results.push_back(FromCore(std::move(output.datum)));
    return results;
  });
}

Result<std::vector<Input>> Session::CompleteRandomly(const std::vector<Input>& given) const {
  return Guard([&]() -> core::StatusOr<std::vector<Input>> {
    if (!impl_) return core::Invalid("the session has no model");
    ASSIGN_OR_RETURN(auto bound, ToCore(given, impl_->inputs));
    const std::scoped_lock lock(impl_->mutex);
    auto all = core::FindRunnableInputs(impl_->inner->AsRunnable(), std::move(bound));
    RETURN_IF_ERROR(impl_->settings.SuggestDims(all.status(), impl_->inner->inference()));
    std::vector<Input> inputs = given;
    for (auto& [name, datum] : std::span(*all).subspan(given.size()))
      inputs.push_back({name, FromCore(std::move(datum))});
    return inputs;
  });
}

}  // namespace tenon
