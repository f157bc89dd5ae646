#include "runtime/api/settings.h"

#include <cstdio>

#include "absl/strings/ascii.h"
#include "runtime/api/data_files.h"
#include "runtime/optimize.h"

namespace tenon {
namespace {

core::StatusOr<std::unique_ptr<core::Model>> Parse(const Source& source,
                                                   core::ReadOptions options) {
  const std::string_view content = Access::ContentOf(source);
  if (Access::FormOf(source) == Access::Form::kBytes) {
    options.data_folder = Access::PathOf(source);
    return core::ParseModelBytes(content, options);
  }
  if (Access::FormOf(source) == Access::Form::kText) return core::ParseModelText(content, options);
  const std::string& path = Access::PathOf(source).native();
  if (path.empty()) return core::Invalid("the path is empty");
  if (IsSerialized(path))
    return core::Invalid("the path looks like a serialized model; pass that as Source::Bytes");
  return core::ReadModel(path, options);
}

// Messages hold names from the model, which must not reach a terminal as control codes.
void PrintWarning(std::string_view message) {
  std::string line = absl::StrCat("tenon: warning: ", message, "\n");
  std::ranges::replace_if(line, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  std::fputs(line.c_str(), stderr);
}

}  // namespace

bool IsSerialized(std::string_view content) {
  // No path or text has these, and nearly every model has.
  return content.find_first_of(std::string_view("\0\x08\x12", 3)) != std::string_view::npos;
}

core::StatusOr<const Settings*> SettingsOf(const SessionOptions& options) {
  const Settings& settings = Access::ImplOf(options) ? *Access::ImplOf(options) : Empty<Settings>();
  RETURN_IF_ERROR(ToCore(settings.error));
  return &settings;
}

core::SessionOptions SessionOptions::Impl::ForCore() const {
  core::SessionOptions options = inner;
  for (const AddedTransformer& transformer : transformers)
    options.pipeline.extra.push_back(Adapt(transformer, *this));
  return options;
}

core::ReadOptions SessionOptions::Impl::ForReading(bool require_weights) const {
  return {require_weights, map_weights,
          [this](const core::Op& op) { return operators.Define(op); }};
}

core::StatusOr<std::unique_ptr<core::Model>> SessionOptions::Impl::Read(
    const Source& source, const core::ReadOptions& options) const {
  Progress("reading the model");
  return Parse(source, options);
}

core::Status SessionOptions::Impl::Blame(const core::Status& error, const Source& source) const {
  return core::BlameOverrides(error, inner,
                              [&] { return Read(source, ForReading(/*require_weights=*/false)); });
}

core::StatusOr<std::vector<std::vector<core::NamedDatum>>> SessionOptions::Impl::RealInputsFor(
    const core::Graph& graph) const {
  std::vector<std::vector<core::NamedDatum>> sets;
  std::vector<Port> ports = InputPortsOf(graph);
  for (const auto& [name, value] : inner.overrides.values)
    ports.push_back({name, {Type::Kind::kTensor}, /*has_default=*/true});
  for (const std::vector<Input>& inputs : real_inputs) {
    ASSIGN_OR_RETURN(sets.emplace_back(), ToCore(inputs, ports));
  }
  for (const std::filesystem::path& path : real_input_paths) {
    const Result<std::vector<Input>> inputs = ReadInputs(path, ports);
    RETURN_IF_ERROR(ToCore(inputs.status()));
    if (inputs->empty())
      return core::Invalid(path.string(), ": it holds none of the model's inputs");
    ASSIGN_OR_RETURN(sets.emplace_back(), ToCore(*inputs, ports));
  }
  for (std::vector<core::NamedDatum>& set : sets) {
    for (const auto& entry : inner.overrides.values)
      std::erase_if(set, [&](const core::NamedDatum& input) { return input.name == entry.first; });
  }
  return sets;
}

void SessionOptions::Impl::Log(Severity severity, std::string_view message) const {
  try {
    if (logger) {
      logger(severity, message);
    } else if (severity == Severity::kWarning) {
      PrintWarning(message);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): a lost message must not stop a model
  }
}

void SessionOptions::Impl::Progress(std::string_view activity) const {
  if (on_progress) on_progress(activity);
}

core::Status SessionOptions::Impl::SuggestDims(const core::Status& error,
                                               const core::Inference& inference) const {
  const std::vector<Remedy> open = core::SettingOpenDims(inference);
  if ((!absl::IsInvalidArgument(error) && !absl::IsFailedPrecondition(error)) || open.empty())
    return error;
  return core::Invalid(error.message(), "\n    it may help to choose sizes: ", remedy_format(open));
}

}  // namespace tenon
