#include "graph/description.h"
#include "runtime/api/settings.h"

namespace tenon {

struct Session::Impl {
  std::unique_ptr<core::Session> inner;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
  std::vector<Violation> violations;
};

namespace {

std::vector<Port> PortsOf(const std::vector<core::Session::Port>& inner) {
  std::vector<Port> ports;
  for (const auto& port : inner)
    ports.push_back({port.name, FromCore(port.type), port.has_default});
  return ports;
}

Metadata MetadataOf(const core::Model& model) {
  const core::Description d = core::ReadDescription(model);
  const auto& properties = model.notes().metadata;
  return {d.producer_name, d.producer_version, d.domain,    d.version,
          d.doc,           d.graph_name,       d.graph_doc, {properties.begin(), properties.end()}};
}

// The session's own graph may hold operators that no file can, so this one is optimized apart. The
// session finds and logs the same violations.
core::Status SaveOptimized(const Source& source, SessionOptions options,
                           const std::filesystem::path& path) {
  const Result<Model> model =
      Optimize(source, options.SetLogger([](Severity, std::string_view) {}));
  return ToCore(model.ok() ? model->Save(path) : model.status());
}

core::StatusOr<core::NamedDatum> Bind(const Input& input, const std::vector<Port>& ports) {
  core::DType item_type = core::DType::kUnknown;
  if (input.datum.is_sequence()) {
    const auto port = std::ranges::find(ports, input.name, &Port::name);
    if (port != ports.end()) item_type = ToCore(port->type.dtype);
  }
  core::StatusOr<core::Datum> datum = ToCore(input.datum, item_type);
  if (!datum.ok())
    return core::Within(absl::StrCat("the input '", input.name, "'"), datum.status());
  return core::NamedDatum{input.name, *std::move(datum)};
}

}  // namespace

Result<Session> Session::Create(const Source& source, const SessionOptions& options) {
  return Guard([&]() -> core::StatusOr<Session> {
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    if (!settings->optimized_model.empty())
      RETURN_IF_ERROR(SaveOptimized(source, options, settings->optimized_model));
    ASSIGN_OR_RETURN(auto model, settings->Read(source, /*require_weights=*/true));
    auto impl = std::make_shared<Impl>();
    impl->metadata = MetadataOf(*model);
    auto created = core::Session::Create(std::move(model), settings->ForCore());
    if (!created.ok()) return settings->Blame(created.status(), source);
    impl->inner = *std::move(created);
    impl->inputs = PortsOf(impl->inner->inputs());
    impl->outputs = PortsOf(impl->inner->outputs());
    impl->violations = settings->LogViolations(impl->inner->report());
    Session session;
    session.impl_ = std::move(impl);
    return session;
  });
}

const Session::Impl& Session::impl() const { return impl_ ? *impl_ : Empty<Impl>(); }
const std::vector<Port>& Session::inputs() const { return impl().inputs; }
const std::vector<Port>& Session::outputs() const { return impl().outputs; }
const Metadata& Session::metadata() const { return impl().metadata; }
const std::vector<Violation>& Session::violations() const { return impl().violations; }

Result<std::vector<Datum>> Session::Run(const std::vector<Input>& inputs,
                                        const std::vector<std::string>& outputs,
                                        const std::stop_token& stop) const {
  return Guard([&]() -> core::StatusOr<std::vector<Datum>> {
    if (!impl_) return core::Invalid("the session has no model");
    std::vector<core::NamedDatum> bound;
    for (const Input& input : inputs) {
      ASSIGN_OR_RETURN(bound.emplace_back(), Bind(input, impl_->inputs));
    }
    ASSIGN_OR_RETURN(std::vector<core::NamedDatum> named,
                     impl_->inner->Run(bound, {.outputs = outputs, .stop = stop}));
    std::vector<Datum> results;
    for (core::NamedDatum& output : named) results.push_back(FromCore(std::move(output.datum)));
    return results;
  });
}

}  // namespace tenon
