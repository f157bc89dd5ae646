#include "tenon/testing.h"

#include "absl/strings/match.h"
#include "runtime/api/settings.h"
#include "runtime/testing/fault_search.h"

namespace tenon {
namespace {

// Applications' tests rely on it, so it can never change.
constexpr int kDefaultOpset = 18;

core::StatusOr<core::TransformerCheck> CheckOf(const SessionOptions& options,
                                               std::string_view graph, Running running) {
  ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
  const auto parse = [settings](std::string_view text) {
    if (IsSerialized(text)) return settings->Read(Source::Bytes(text), settings->ForReading());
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

std::string TestOf(std::string_view model) {
  std::string delimiter = "onnx";
  while (absl::StrContains(model, absl::StrCat(")", delimiter, "\""))) delimiter += '_';
  return absl::StrCat("const tenon::Status status = tenon::CheckSound(options, R\"", delimiter,
                      "(\n", model, ")", delimiter,
                      "\");\nEXPECT_TRUE(status.ok()) << status.message();\n");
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

Status CheckSound(const SessionOptions& options, std::string_view graph) {
  return Guard([&]() -> core::Status {
    ASSIGN_OR_RETURN(const core::TransformerCheck check,
                     CheckOf(options, graph, Running::kCompare));
    ASSIGN_OR_RETURN(const core::TransformerCheck::Verdict verdict, check.Examine(graph));
    return verdict.problem.empty() ? core::OkStatus() : absl::AbortedError(verdict.problem);
  });
}

Result<FaultSearchResult> SearchForFault(const SessionOptions& options, std::string_view example,
                                         const FaultSearchOptions& how) {
  return Guard([&]() -> core::StatusOr<FaultSearchResult> {
    ASSIGN_OR_RETURN(const core::TransformerCheck check,
                     CheckOf(options, example, Running::kCompare));
    ASSIGN_OR_RETURN(const core::FaultSearchResult found,
                     core::SearchForFault(check, example, {how.variants, how.seed, how.opsets}));
    return FaultSearchResult{found.tried, found.rewritten, found.model, found.report,
                             found.model.empty() ? "" : TestOf(found.model)};
  });
}

}  // namespace tenon
