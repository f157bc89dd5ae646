#include "transformers/checker/numeric.h"

#include "transformers/checker/region.h"

namespace tenon::core {
namespace {

using Invariant = Violation::Invariant;

constexpr int kDraws = 3;

struct Experiment {
  bool ran = false;
  bool is_real = true;              // no input was made up
  const Value* replaced = nullptr;  // if its replacement differs
  std::string problem;
};

Experiment RunBoth(const Region& region, Trial& trial, const ModelEvaluator& evaluator) {
  Experiment experiment;
  const auto inputs = Gather(region.Cut(), [&](const Value* value) {
    Trial::Entry entry = trial.Get(region.past(), value);
    experiment.is_real &= entry.is_real;
    return entry.datum;
  });
  if (!inputs) return experiment;
  const auto expected = evaluator.Run(region.Before(*inputs), *inputs);
  if (!expected.ok()) return experiment;
  const auto actual = evaluator.Run(region.After(*inputs), *inputs);
  experiment.ran = !absl::IsUnimplemented(actual.status());
  for (size_t i = 0; experiment.ran && !experiment.replaced && i < expected->size(); ++i) {
    const Status same = actual.ok()
                            ? evaluator.Compare((*actual)[i].datum, (*expected)[i].datum, *inputs)
                            : Within("cannot be computed", actual.status());
    if (same.ok()) continue;
    experiment.replaced = region.replacements()[i].old_value;
    experiment.problem =
        absl::StrCat("the replacement of '", experiment.replaced->name(), "' ", same.message());
  }
  return experiment;
}

// Where the replacement is read. A constant or a captured value belongs to no graph, or another.
const Graph& ScopeOf(const Value& replaced, const Transaction& transaction, const ModelView& past) {
  for (const Editor::Edit& edit : transaction.edits()) {
    if (edit.action == Editor::Edit::Action::kSetInput && edit.value == &replaced &&
        !(replaced.producer() && past.WasEdited(*replaced.producer())))
      return past.graph(*edit.node);
  }
  return past.graph(replaced);
}

Violation Charge(const Experiment& experiment, const Region& region, Trial& trial) {
  const ModelView& past = region.past();
  Violation violation{Invariant::kValues, experiment.problem};
  const std::string sizes = trial.DescribeSizes();
  violation.witness = absl::StrCat("on random inputs", sizes.empty() ? "" : " at ", sizes);
  if (const Node* producer = experiment.replaced->producer()) violation.path = Path(*producer);
  violation.reproducer =
      Reproduce(region, [&](const Value* value) { return trial.Get(past, value).datum; });
  return violation;
}

}  // namespace

NumericChecker::NumericChecker(const Inference& inference, const ModelEvaluator& evaluator)
    : evaluator_(evaluator) {
  for (int draw = 0; draw < kDraws; ++draw) trials_.emplace_back(inference, evaluator, draw);
}

NumericChecker::Verdict NumericChecker::Check(const Transaction& transaction) {
  const Region region(transaction);
  if (region.replacements().empty()) return {.validated = true};
  if (region.DrawsRandomly()) return {};
  bool agreed = false;
  bool doubted = false;
  for (Trial& trial : trials_) {
    Experiment experiment = RunBoth(region, trial, evaluator_);
    if (experiment.replaced && experiment.is_real) {
      // What the trial remembers was computed before earlier rewrites, and rounded otherwise.
      trial.ForgetAll();
      experiment = RunBoth(region, trial, evaluator_);
    }
    if (experiment.replaced && experiment.is_real &&
        trial.IsWitnessIn(region.past(), ScopeOf(*experiment.replaced, transaction, region.past())))
      return {.violation = Charge(experiment, region, trial)};
    agreed |= experiment.ran;
    doubted |= experiment.replaced != nullptr;
  }
  for (Trial& trial : trials_) {
    for (const auto& [old_value, new_value] : region.replacements())
      trial.Inherit(old_value, new_value);
  }
  return {.validated = agreed && !doubted};
}

std::shared_ptr<const Reproducer> ReproduceAtWitness(const Violation& violation,
                                                     const Transaction& transaction,
                                                     const Node& root) {
  const Inference& inference = transaction.inference();
  const ModelEvaluator* evaluator = ModelEvaluator::Of(inference);
  if (!evaluator) return nullptr;
  const auto size_of = [&](const Symbol& symbol) -> std::optional<int64_t> {
    const auto found = violation.sizes.find(symbol.name);
    return found == violation.sizes.end() ? std::nullopt : std::optional(found->second);
  };
  const auto make_up = [&](const Value* value) {
    return MakeUpDatum(inference.fact_before(value), size_of, value->id(), *evaluator);
  };
  if (violation.invariant == Invariant::kStructure || violation.invariant == Invariant::kConduct)
    return Reproduce(transaction, root, make_up);
  return Reproduce(Region(transaction), make_up);
}

}  // namespace tenon::core
