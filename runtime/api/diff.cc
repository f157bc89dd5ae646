#include "inference/engine/annotation.h"
#include "runtime/api/loading.h"
#include "runtime/checking/compare_models.h"
#include "runtime/execution/kernel_evaluator.h"

namespace tenon {
namespace {

using Types = std::map<std::string, std::string>;

// By "input 'x'" and "output 'y'".
Types InterfaceOf(const core::Inference& inference) {
  const core::Graph& graph = inference.model().graph();
  Types types;
  for (const core::Value* input : graph.inputs())
    types[absl::StrCat("input '", input->name(), "'")] = core::ToString(inference.fact(input));
  for (int i = 0; i < graph.num_results(); ++i)
    types[absl::StrCat("output '", graph.notes().outputs[i].name, "'")] =
        core::ToString(inference.fact(graph.result(i)));
  return types;
}

// Those of the main graph.
Types ExactTensorsOf(const core::Inference& inference) {
  Types types;
  for (const core::Node& node : inference.model().graph().nodes()) {
    for (const core::Value* output : node.outputs()) {
      if (!output->is_omitted() && inference.fact(output).is_exact())
        types[absl::StrCat("tensor '", output->name(), "'")] =
            core::ToString(inference.fact(output));
    }
  }
  return types;
}

std::vector<Difference::Change> ListChanges(const core::Inference& first,
                                            const core::Inference& second) {
  Types before = InterfaceOf(first);
  Types after = InterfaceOf(second);
  for (const auto& [what, type] : before) after.try_emplace(what, "absent");
  for (const auto& [what, type] : after) before.try_emplace(what, "absent");
  before.merge(ExactTensorsOf(first));
  after.merge(ExactTensorsOf(second));
  std::vector<Difference::Change> changes;
  for (const auto& [what, type] : before) {
    if (const auto twin = after.find(what); twin != after.end() && twin->second != type)
      changes.push_back({what, type, twin->second});
  }
  return changes;
}

// The models have had their overrides applied.
core::StatusOr<core::Agreement> RunBoth(std::unique_ptr<core::Model> first,
                                        std::unique_ptr<core::Model> second,
                                        const Settings& settings,
                                        const core::ComparisonOptions& comparing) {
  settings.Progress("running both models");
  core::SessionOptions options{.assumptions = settings.inner.assumptions,
                               .guess = settings.inner.guess,
                               .pipeline = {.level = Level::kDisabled},
                               .threads = settings.inner.threads};
  // The second promises nothing for inputs that break what it was optimized under.
  if (const std::vector<std::string> recorded = core::RecordedAssumptions(*second);
      !recorded.empty()) {
    core::Assumptions both = options.assumptions;
    both.given.insert(both.given.end(), recorded.begin(), recorded.end());
    if (core::InferShapes(*first, core::KernelEvaluator(), both).ok()) options.assumptions = both;
  }
  ASSIGN_OR_RETURN(const auto a, core::Session::Create(std::move(first), options));
  options.assumptions = {};
  const auto b = core::Session::Create(std::move(second), options);
  RETURN_IF_ERROR(core::Within("the second model", b.status()));
  auto agreement = core::CompareModels(a->AsRunnable(), {(*b)->AsRunnable()}, comparing);
  if (!absl::IsFailedPrecondition(agreement.status())) return agreement;
  return absl::FailedPreconditionError(
      settings.SuggestDims(agreement.status(), a->inference()).message());
}

}  // namespace

Result<Difference> Diff(const Source& first, const Source& second, const SessionOptions& options,
                        double tolerance) {
  return Guard([&]() -> core::StatusOr<Difference> {
    if (!(tolerance >= 0)) return core::Invalid("the tolerance cannot be ", tolerance);
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    ASSIGN_OR_RETURN(Loaded loaded, Load(first, *settings, Purpose::kCompare));
    core::Analysis& a = loaded.analysis;
    RETURN_IF_ERROR(Convert(a, *settings).status());
    ASSIGN_OR_RETURN(auto other, settings->Read(second, settings->ForReading()));
    core::StatusOr<core::Analysis> b = AnalyzeLike(std::move(other), *a.model, *settings);
    RETURN_IF_ERROR(core::Within("the second model", b.status()));
    Difference difference{core::CountModel(*a.model), core::CountModel(*b->model),
                          ListChanges(*a.inference, *b->inference)};
    core::ComparisonOptions comparing{core::Tolerance::ForModels(tolerance)};
    ASSIGN_OR_RETURN(comparing.given, settings->RealInputsFor(a.model->graph()));
    const auto agreement = RunBoth(std::move(a.model), std::move(b->model), *settings, comparing);
    if (!comparing.given.empty() && absl::IsInvalidArgument(agreement.status()))
      return agreement.status();
    difference.not_compared = agreement.status().message();
    if (!agreement.ok()) return difference;
    difference.agreed_on = agreement->tried;
    difference.mismatch = agreement->mismatch;
    return difference;
  });
}

}  // namespace tenon
