#include "kernels/base/thread_pool.h"
#include "runtime/api/data_files.h"
#include "runtime/api/model_cache.h"
#include "runtime/checking/runnable_inputs.h"

namespace tenon {

struct Session::Impl {
  const PreparedModel& model() const { return prepared ? *prepared : Empty<PreparedModel>(); }

  core::RunOptions Complete(core::RunOptions options) const {
    options.pool = pool.get();
    if (settings.cancel_when) options.cancel_when = std::cref(settings.cancel_when);
    return options;
  }

  std::shared_ptr<const PreparedModel> prepared;
  std::shared_ptr<core::ThreadPool> pool;
  Settings settings;
};

namespace {

// The session's own graph may hold operators that no file can, so this one is optimized apart. The
// session finds and logs the same violations.
core::Status SaveOptimized(const Source& source, SessionOptions options,
                           const std::filesystem::path& path) {
  const Result<Model> model = Optimize(
      source,
      options.SetLogger([](Severity, std::string_view) {}).WriteReproducers({}).DumpAfter({}));
  return ToCore(model.ok() ? model->Save(path) : model.status());
}

}  // namespace

Result<Session> Session::Create(const Source& source, const SessionOptions& options) {
  return Guard([&]() -> core::StatusOr<Session> {
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    if (!settings->optimized_model.empty())
      RETURN_IF_ERROR(SaveOptimized(source, options, settings->optimized_model));
    auto impl = std::make_shared<Impl>();
    ASSIGN_OR_RETURN(impl->prepared, FindOrPrepare(source, *settings));
    impl->pool = core::ThreadPool::For(settings->inner.threads);
    impl->settings = *settings;
    Session session;
    session.impl_ = std::move(impl);
    return session;
  });
}

const Session::Impl& Session::impl() const { return impl_ ? *impl_ : Empty<Impl>(); }
const std::vector<Port>& Session::inputs() const { return impl().model().inputs; }
const std::vector<Port>& Session::outputs() const { return impl().model().outputs; }
const Metadata& Session::metadata() const { return impl().model().metadata; }
const PipelineReport& Session::report() const { return impl().model().report; }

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
    ASSIGN_OR_RETURN(const auto bound, ToCore(inputs, impl_->model().inputs));
    core::RunOptions options = impl_->Complete({.outputs = outputs, .stop = stop});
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
    ASSIGN_OR_RETURN(std::vector<core::NamedDatum> named,
                     impl_->model().inner->Run(bound, options));
    std::vector<Datum> results;
    for (core::NamedDatum& output : named) results.push_back(FromCore(std::move(output.datum)));
    return results;
  });
}

Result<std::vector<Input>> Session::CompleteRandomly(const std::vector<Input>& given) const {
  return Guard([&]() -> core::StatusOr<std::vector<Input>> {
    if (!impl_) return core::Invalid("the session has no model");
    ASSIGN_OR_RETURN(auto bound, ToCore(given, impl_->model().inputs));
    const std::scoped_lock lock(impl_->model().mutex);
    const core::Runnable plain = impl_->model().inner->AsRunnable();
    const auto run = [&](absl::Span<const core::NamedDatum> inputs,
                         const core::RunOptions& options) {
      return plain.run(inputs, impl_->Complete(options));
    };
    auto all = core::FindRunnableInputs({plain.inference, run}, std::move(bound));
    RETURN_IF_ERROR(impl_->settings.SuggestDims(all.status(), plain.inference));
    std::vector<Input> inputs = given;
    for (auto& [name, datum] : std::span(*all).subspan(given.size()))
      inputs.push_back({name, FromCore(std::move(datum))});
    return inputs;
  });
}

}  // namespace tenon
