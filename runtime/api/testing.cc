#include "tenon/testing.h"

#include "runtime/api/settings.h"
#include "runtime/testing/transformer_check.h"

namespace tenon {
namespace {

// Applications' tests rely on it, so it can never change.
constexpr int kDefaultOpset = 18;

core::StatusOr<core::TransformerCheck> CheckOf(const SessionOptions& options,
                                               std::string_view graph, Running running) {
  ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
  const auto parse = [settings](std::string_view text) {
    const std::string whole = core::WithHeader(text, kDefaultOpset, settings->operators.Domains());
    return settings->Read(Source::Text(whole), settings->ForReading());
  };
  core::TransformerCheck check{parse, settings->ForReading(), settings->ForCore(),
                               running != Running::kSkip};
  ASSIGN_OR_RETURN(const std::unique_ptr<core::Model> model, parse(graph));
  ASSIGN_OR_RETURN(check.inputs, settings->RealInputsFor(model->graph()));
  std::vector<std::string>& names = check.options.pipeline.only;
  if (names.empty()) {
    for (const auto& transformer : settings->transformers) names.push_back(transformer.name);
  }
  if (names.empty()) return core::Invalid("the options neither add nor name a transformer");
  names.emplace_back("DeadCodeElimination");
  return check;
}

}  // namespace

Status CheckRewrite(const SessionOptions& options, std::string_view before, std::string_view after,
                    Running running) {
  return Guard([&]() -> core::Status {
    ASSIGN_OR_RETURN(const core::TransformerCheck check, CheckOf(options, before, running));
    return check.Rewrites(before, after);
  });
}

Status CheckRewrite(const SessionOptions& options, std::string_view before, std::string_view after,
                    const std::vector<Input>& inputs, double tolerance) {
  return Guard([&]() -> core::Status {
    if (!(tolerance >= 0)) return core::Invalid("the tolerance cannot be ", tolerance);
    const SessionOptions all = inputs.empty() ? options : SessionOptions(options).CheckOn(inputs);
    ASSIGN_OR_RETURN(core::TransformerCheck check, CheckOf(all, before, Running::kCompare));
    check.tolerance = tolerance;
    return check.Rewrites(before, after);
  });
}

Status CheckUnchanged(const SessionOptions& options, std::string_view graph, Running running) {
  return Guard([&]() -> core::Status {
    ASSIGN_OR_RETURN(const core::TransformerCheck check, CheckOf(options, graph, running));
    return check.Keeps(graph);
  });
}

}  // namespace tenon
