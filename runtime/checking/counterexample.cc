#include "runtime/checking/counterexample.h"

#include "absl/algorithm/container.h"
#include "kernels/base/convert.h"
#include "runtime/checking/input_search.h"
#include "runtime/checking/region_runner.h"
#include "runtime/execution/input_binding.h"
#include "transformers/checker/reproducer.h"

namespace tenon::core {
namespace {

// In one run.
constexpr int kMaxVisits = 64;

// The model as it was, which reports the region's operands whenever it gets there.
class ProbedModel {
 public:
  ProbedModel(const Region& region, const RegionTesting& testing)
      : region_(region), tolerance_(testing.tolerance), probe_{&testing.scope, region.Cut()} {
    // With this, the old side is run too, even if it reads only constants.
    probe_.values.push_back(region.before().results()[0]);
    const ModelView& past = region.before().view();
    runner_ = ModelRunner::Create(ModelSlice::Whole(past, probe_).ToModel(&probes_));
    if (!absl::IsUnimplemented(runner_.status())) return;
    // What tenon cannot run may come later.
    const Node* owner = testing.scope.owner();
    while (owner && past.graph(*owner).owner()) owner = past.graph(*owner).owner();
    const ModelSlice upstream(
        past, owner ? Values{owner->output(0)} : Values(), [](const Value&) { return true; },
        probe_);
    probes_.clear();
    runner_ = ModelRunner::Create(upstream.ToModel(&probes_));
  }

  bool can_run() const { return runner_.ok() && !probes_.empty(); }

  // Fails if the run does, or never gets to the region.
  StatusOr<std::optional<Violation>> Run(const std::vector<NamedDatum>& inputs,
                                         RunOptions options) {
    std::optional<Violation> violation;
    int visits = 0;
    bool tested = false;
    options.seed_of = [draws = uint32_t{0}](const Node&) mutable { return ++draws; };
    options.on_inputs = [&](const Node& node, absl::Span<Datum> data) {
      const auto* probe = absl::c_find(probes_, &node);
      if (probe == probes_.end()) return;
      seen_[probe_.values[probe - probes_.begin()]] = data[0];
      if (&node == probes_.back() && !violation && ++visits <= kMaxVisits)
        violation = Visit(tested);
    };
    RETURN_IF_ERROR(runner_->Run(inputs, options).status());
    if (!violation && !tested) return Invalid("no run gets there");
    return violation;
  }

 private:
  std::optional<Violation> Visit(bool& tested) {
    DatumList operands;
    for (const Region::Operand& operand : region_.operands()) {
      const Value* value = operand.value;
      Datum& datum = operands.emplace_back(value->is_constant() ? *value->tensor() : seen_[value]);
      // A run keeps float16 values in float.
      if (auto* tensor = std::get_if<Tensor>(&datum); tensor && IsFloat(operand.fact->dtype))
        *tensor = Convert(*tensor, operand.fact->dtype).value_or(*tensor);
    }
    const StatusOr<Comparison> comparison =
        CompareSides(region_, operands, {}, {.declared = tolerance_});
    tested |= comparison.ok() && comparison->tested;
    if (!comparison.ok() || !comparison->differs()) return std::nullopt;
    const Value& replaced = *region_.before().results()[comparison->output];
    Violation violation{
        Violation::Invariant::kValues,
        absl::StrCat("the replacement of '", replaced.name(), "' ", comparison->problem)};
    if (replaced.producer()) violation.path = Path(*replaced.producer());
    const std::vector<NamedDatum> inputs = NameCut(region_, operands);
    violation.reproducer = std::make_shared<Reproducer>(
        Reproducer{region_.before().ToModel(region_.Cut(), inputs),
                   region_.after().ToModel(region_.Cut(), inputs), inputs});
    return violation;
  }

  const Region& region_;
  const double tolerance_;
  Probe probe_;
  ModelSlice::Nodes probes_;
  StatusOr<ModelRunner> runner_;
  absl::flat_hash_map<const Value*, Datum> seen_;
};

}  // namespace

std::optional<Violation> FindCounterexample(const Region& region, const RegionTesting& testing,
                                            const TestCase& suspect,
                                            absl::Span<const std::vector<NamedDatum>> real_inputs) {
  ProbedModel model(region, testing);
  if (!model.can_run()) return std::nullopt;
  const ModelView& past = region.before().view();
  DataHints hints;
  hints.Add(region.before().nodes(), past);
  hints.Add(ModelSlice::Whole(past).nodes(), past);
  std::optional<Violation> violation;
  for (size_t i = 0; i <= real_inputs.size() && !violation; ++i) {
    InputSearch::Options options{.extreme = testing.tolerance == 0};
    const bool is_real = i < real_inputs.size();
    if (is_real) {
      options.given = real_inputs[i];
      options.max_runs = 1;
    } else {
      options.suspect = suspect;
      options.overrides_defaults = true;
    }
    InputSearch search(past.inference(), testing.requirements, hints, std::move(options));
    const auto attempt = [&](const std::vector<NamedDatum>& inputs,
                             std::string_view data) -> Status {
      if (is_real) {
        search.Stop();
        ASSIGN_OR_RETURN(
            const BoundInputs bound,
            BindInputs(inputs, past.inference().model().graph(), past.inference().constraints()));
        if (!bound.facts_hold) return OkStatus();
      }
      ASSIGN_OR_RETURN(violation, model.Run(inputs, search.Limits()));
      if (!violation) return OkStatus();
      constexpr size_t kMaxShown = 4;
      violation->witness =
          absl::StrCat("on ", is_real ? "the given inputs" : data, inputs.empty() ? "" : " in ",
                       DescribeShapes(absl::MakeSpan(inputs).subspan(0, kMaxShown)),
                       inputs.size() > kMaxShown ? "..." : "");
      search.Stop();
      return OkStatus();
    };
    search.Run(attempt).IgnoreError();
  }
  return violation;
}

}  // namespace tenon::core
