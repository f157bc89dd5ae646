#include "runtime/api/settings.h"

#include <cstdio>

#include "absl/strings/ascii.h"
#include "runtime/analysis.h"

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
  // No path has these, and nearly every model has.
  if (path.find_first_of(std::string_view("\0\x08\x12", 3)) != std::string::npos)
    return core::Invalid("the path looks like a model's content, for which there is Source::Bytes");
  return core::ReadModel(path, options);
}

// Messages hold names from the model, which must not reach a terminal as control codes.
void PrintWarning(std::string_view message) {
  std::string line = absl::StrCat("tenon: warning: ", message, "\n");
  std::ranges::replace_if(line, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  std::fputs(line.c_str(), stderr);
}

}  // namespace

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

core::ReadOptions SessionOptions::Impl::ForReading() const {
  return {.define = [this](const core::Op& op) { return operators.Define(op); }};
}

core::StatusOr<std::unique_ptr<core::Model>> SessionOptions::Impl::Read(
    const Source& source, bool require_weights, std::vector<std::string>* gained) const {
  core::ReadOptions options = ForReading();
  options.require_weights = require_weights;
  ASSIGN_OR_RETURN(std::unique_ptr<core::Model> model, Parse(source, std::move(options)));
  for (const std::string& domain : operators.Domains()) {
    if (model->opset(domain) != 0) continue;
    model->notes().opsets.emplace_back(domain, 1);
    if (gained) gained->push_back(domain);
  }
  return model;
}

core::Status SessionOptions::Impl::Blame(const core::Status& error, const Source& source) const {
  return core::BlameOverrides(error, inner,
                              [&] { return Read(source, /*require_weights=*/false); });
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

std::vector<Violation> SessionOptions::Impl::LogViolations(
    const core::PipelineReport& report) const {
  std::vector<Violation> violations;
  for (const core::Violation& found : report.violations) {
    violations.push_back({found.transformer, found.path, core::ToString(found, /*undone=*/true)});
    Log(Severity::kWarning, violations.back().report);
  }
  return violations;
}

}  // namespace tenon
