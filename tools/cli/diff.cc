#include "inference/annotation.h"
#include "runtime/agreement.h"
#include "runtime/kernel_evaluator.h"
#include "tools/cli/analysis.h"
#include "tools/cli/progress.h"

namespace tenon::core::cli {
namespace {

// A row for each name whose fact differs, or that one side lacks.
void AddChanges(std::string_view kind, const Rows& before, const Rows& after, Rows& changes) {
  std::map<std::string, std::pair<std::string, std::string>> sides;
  for (const auto& row : before) sides[row[0]] = {row[1], "absent"};
  for (const auto& row : after)
    sides.try_emplace(row[0], "absent", "").first->second.second = row[1];
  for (const auto& [name, facts] : sides) {
    if (facts.first != facts.second)
      changes.push_back({absl::StrCat(kind, " '", name, "'"), facts.first, facts.second});
  }
}

// The tensors of one name in both main graphs whose shapes are exact and differ.
void AddShapeChanges(const Inference& before, const Inference& after, Rows& changes) {
  absl::flat_hash_map<std::string_view, const Fact*> facts;
  for (const Node& node : before.model().graph().nodes()) {
    for (const Value* output : node.outputs()) facts[output->name()] = &before.fact(output);
  }
  for (const Node& node : after.model().graph().nodes()) {
    for (const Value* output : node.outputs()) {
      const auto old = facts.find(output->name());
      if (output->is_omitted() || old == facts.end() || !old->second->is_exact() ||
          !after.fact(output).is_exact())
        continue;
      const std::vector<std::string> row = {absl::StrCat("tensor '", output->name(), "'"),
                                            ToString(*old->second), ToString(after.fact(output))};
      if (row[1] != row[2]) changes.push_back(row);
    }
  }
}

// The options speak of the first model's names; the second gets the same shapes where it can.
StatusOr<Analysis> AnalyzeSecond(const Arguments& arguments, const Analysis& first) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadModel(arguments.other_model));
  Arguments second = arguments;
  second.session.overrides = CarryOverrides(arguments.session.overrides, first, *model);
  StatusOr<Analysis> analysis = Analyze(std::move(model), second);
  RETURN_IF_ERROR(Within(arguments.other_model, analysis.status()));
  return analysis;
}

// The models have had their overrides applied.
StatusOr<Agreement> RunBoth(const Arguments& arguments, std::unique_ptr<Model> first,
                            std::unique_ptr<Model> second) {
  ShowProgress("running both models");
  SessionOptions options = arguments.session;
  options.overrides = {};
  options.pipeline.level = Level::kDisabled;
  // The second promises nothing for inputs that break what it was optimized under.
  if (const std::vector<std::string> recorded = RecordedAssumptions(*second); !recorded.empty()) {
    Assumptions both = options.assumptions;
    both.given.insert(both.given.end(), recorded.begin(), recorded.end());
    if (InferShapes(*first, KernelEvaluator(), both).ok()) options.assumptions = both;
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> a, Session::Create(std::move(first), options));
  const StatusOr<std::unique_ptr<Session>> b =
      Session::Create(std::move(second), {.pipeline = options.pipeline});
  RETURN_IF_ERROR(Within(arguments.other_model, b.status()));
  return CompareSessions(*a, **b, arguments.tolerance);
}

}  // namespace

Status Diff(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Analysis first, Analyze(arguments));
  ASSIGN_OR_RETURN(Analysis second, AnalyzeSecond(arguments, first));
  const Census before = TakeCensus(*first.model);
  const Census after = TakeCensus(*second.model);
  Rows changes;
  AddChanges("input", InputRows(*first.inference), InputRows(*second.inference), changes);
  AddChanges("output", OutputRows(*first.inference), OutputRows(*second.inference), changes);
  AddShapeChanges(*first.inference, *second.inference, changes);
  if (!arguments.json) {
    PrintTable(CompareCensuses(before, after));
    PrintSection("types and shapes that changed", changes);
  }

  const StatusOr<Agreement> agreement =
      RunBoth(arguments, std::move(first.model), std::move(second.model));
  RETURN_IF_ERROR(Within("the models could not be compared by running", agreement.status()));
  if (!agreement->mismatch.empty()) {
    const std::string& divergence = agreement->first_divergence;
    return Invalid("the models disagree: ", agreement->mismatch, "\n  on inputs ",
                   agreement->tried.back(),
                   divergence.empty() ? "" : "\n  the first tensor that diverges is ", divergence);
  }
  if (arguments.json) {
    Json list = Json::array();
    for (const auto& row : changes)
      list.push_back({{"what", row[0]}, {"before", row[1]}, {"after", row[2]}});
    PrintJson({{"ops_before", before.ops},
               {"ops_after", after.ops},
               {"changes", list},
               {"agreed_on", agreement->tried}});
  } else {
    PrintLine(absl::StrCat("the outputs agree within ", arguments.tolerance, " on ",
                           Count(std::ssize(agreement->tried), "random input")));
  }
  return OkStatus();
}

}  // namespace tenon::core::cli
