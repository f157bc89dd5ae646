#include "runtime/checking/checked_pipeline.h"

#include "absl/algorithm/container.h"
#include "graph/tensor/tensor_limit.h"
#include "runtime/checking/compare_models.h"
#include "runtime/checking/counterexample.h"
#include "runtime/checking/region_runner.h"
#include "transformers/checker/reproducer.h"
#include "transformers/checker/values/code_motion.h"
#include "transformers/checker/values/equivalence.h"
#include "transformers/checker/values/form.h"

namespace tenon::core {
namespace {

using enum ValueVerdict::Kind;

// A search that finds nothing has run the whole model many times.
constexpr int kMaxFruitlessSearches = 4;
// Of rewrites that differ only in their float constants. Each later one gets a quick test of its
// own.
constexpr int kMaxThoroughTests = 64;
constexpr int64_t kMaxReproducerBytes = int64_t{64} << 20;

StatusOr<ModelRunner> CopyOf(const ModelView& view) {
  return ModelRunner::Create(ModelSlice::Whole(view).ToModel());
}

// Null if no data fits an input.
std::shared_ptr<const Reproducer> ReproducerOf(const ModelSlice& before, const ModelSlice* after,
                                               const Values& cut, const Sample& witness) {
  std::vector<Dim> dims;
  for (const Value* value : cut)
    ForEachDim(before.view().fact(value), [&](const Dim& dim) { dims.push_back(dim); });
  Sample sizes = witness;
  Symbols symbols;
  for (const Dim& dim : dims) AddSymbols(dim, symbols);
  for (const Symbol* symbol : symbols) sizes.Set(*symbol, witness(*symbol).value_or(3));
  DataHints hints;
  hints.Add(before.nodes(), before.view());
  const Shrinking none;
  RandomData data(hints, {DataKind::kPlain, DataKind::kPositive}, sizes, 3, none);
  const TensorLimit limit(kMaxReproducerBytes);
  std::vector<NamedDatum> inputs;
  for (const Value* value : cut) {
    StatusOr<Datum> datum = data.Draw(*value, before.view().fact(value));
    if (!datum.ok()) return nullptr;
    AddNamed(*value, *std::move(datum), inputs);
  }
  return std::make_shared<Reproducer>(Reproducer{
      before.ToModel(cut, inputs), after ? after->ToModel(cut, inputs) : nullptr, inputs});
}

class RunningChecker : public ValueChecker {
 public:
  RunningChecker(const Inference& inference, const PipelineOptions& options)
      : inference_(inference), options_(options) {
    if (options.check == Check::kNumeric || !options.inputs.empty())
      original_ = CopyOf(ModelView(inference));
  }

  ValueVerdict Check(const Transaction& transaction, const Transformer& transformer,
                     const Requirements& requirements, Effort effort) override {
    if (transaction.replacements().empty()) return {kValidated};
    const ModelView past(inference_, transaction.edits());
    const Replacements live = LiveReplacements(transaction, past);
    if (effort == Effort::kThorough) {
      if (auto violation = CheckCodeMotion(transaction, past, live))
        return {.kind = kRefuted, .violation = std::move(violation)};
    }
    Replacements open;
    for (const Replacement& replacement : live) {
      if (!AreProvablyEqual(replacement, transaction, past, effort)) open.push_back(replacement);
    }
    if (open.empty()) return {kValidated};
    if (const Graph* body = transaction.inlined();
        body && !body->is_callee() &&
        !past.fact(past.inputs(*body->owner())[0]).Scalar().is_constant())
      return {kNotValidated,
              "it rests on the finding that the other branch fails or does the same"};

    Region region(past, std::move(open));
    if (absl::c_any_of(region.after().nodes(), [&](const Node* node) {
          return DrawsRandomly(*node, region.after().view());
        }))
      return {kNotValidated, "it draws random numbers"};
    const RegionTesting testing{region.Scope(transaction), requirements, effort,
                                transaction.tolerance(), static_cast<uint32_t>(verdicts_.size())};
    RegionFinding finding = Test(region, testing);
    if (finding.comparison.differs() && region.Widen(transaction.inspected())) {
      // Where the wider region cannot be run, the difference stands.
      if (RegionFinding wider = Test(region, testing); wider.why_not.empty())
        finding = std::move(wider);
    }
    if (!finding.comparison.differs())
      return {finding.why_not.empty() ? kValidated : kNotValidated, finding.why_not};

    if (int& fruitless = fruitless_searches_[&transformer]; fruitless < kMaxFruitlessSearches) {
      if (auto violation = FindCounterexample(region, testing, finding.test, options_.inputs))
        return {.kind = kRefuted, .violation = std::move(violation)};
      ++fruitless;
    }
    return {kDoubted,
            absl::StrCat("on ", Describe(finding.test.data.floats), ", the replacement of '",
                         region.before().results()[finding.comparison.output]->name(), "' ",
                         finding.comparison.problem,
                         "; no input of the model was found that leads to such values")};
  }

  std::shared_ptr<const Reproducer> Reproduce(const Violation& violation,
                                              const Transaction& transaction,
                                              const Node& root) const override {
    const ModelView past(inference_, transaction.edits());
    if (violation.invariant == Violation::Invariant::kStructure ||
        violation.invariant == Violation::Invariant::kConduct) {
      Values outputs;
      absl::c_remove_copy_if(root.outputs(), std::back_inserter(outputs),
                             std::mem_fn(&Value::is_omitted));
      const ModelSlice node(past, outputs, [&](const Value& v) { return v.producer() == &root; });
      return ReproducerOf(node, nullptr, node.cut(), violation.sizes);
    }
    Replacements replacements = LiveReplacements(transaction, past);
    if (replacements.empty()) return nullptr;
    const Region region(past, std::move(replacements));
    return ReproducerOf(region.before(), &region.after(), region.Cut(), violation.sizes);
  }

  StatusOr<std::string> CompareWithOriginal(double tolerance, bool only_latest) override {
    if (!original_.ok()) return Unsupported(original_.status().message());
    ComparisonOptions options{
        .tolerance = Tolerance::ForModels(ComparisonOptions::kDefaultTolerance, tolerance),
        .given = only_latest ? decltype(options.given){counterexample_} : options_.inputs,
        .max_runs = options_.check == Check::kNumeric && !only_latest ? SIZE_MAX : 0,
        .constrained_by = &inference_};
    const StatusOr<ModelRunner> current = CopyOf(ModelView(inference_));
    if (absl::IsUnimplemented(current.status())) return current.status();
    if (!current.ok()) return absl::StrCat("the model fails: ", current.status().message());
    ASSIGN_OR_RETURN(Agreement agreement,
                     CompareModels(AsRunnable(*original_), {AsRunnable(*current)}, options));
    if (!agreement.mismatch.empty()) counterexample_ = std::move(agreement.counterexample);
    return agreement.mismatch;
  }

 private:
  std::optional<Violation> CheckCodeMotion(const Transaction& transaction, const ModelView& past,
                                           const Replacements& live) const {
    const ModelSlice::Nodes hoisted = HoistedNodes(transaction, past, live);
    if (const Node* draw = FindHoistedDraw(hoisted, past, live)) {
      return Violation{Violation::Invariant::kValues,
                       absl::StrCat("the new ", draw->op().type(),
                                    " draws once, where each trip of the loop drew anew")};
    }
    if (absl::c_none_of(hoisted, [&](const Node* node) { return MayFail(*node, inference_); }))
      return std::nullopt;
    const ModelView present(inference_);
    const StatusOr<ModelRunner> before = CopyOf(past);
    const StatusOr<ModelRunner> after = CopyOf(present);
    if (!before.ok() || !after.ok()) return std::nullopt;
    const ComparisonOptions options{
        .tolerance =
            Tolerance::ForModels(ComparisonOptions::kDefaultTolerance, transaction.tolerance()),
        .given = options_.inputs};
    const StatusOr<Agreement> agreement =
        CompareModels(AsRunnable(*before), {AsRunnable(*after)}, options);
    if (!agreement.ok() || agreement->mismatch.empty()) return std::nullopt;
    Violation violation{Violation::Invariant::kValues,
                        "it moved work out of a subgraph, and " + agreement->mismatch};
    violation.reproducer = std::make_shared<Reproducer>(
        Reproducer{ModelSlice::Whole(past).ToModel(), ModelSlice::Whole(present).ToModel(),
                   agreement->counterexample});
    return violation;
  }

  RegionFinding Test(const Region& region, const RegionTesting& testing) {
    // What a scope requires may keep a thorough test from the sizes at which a fault shows.
    const size_t form = absl::HashOf(HashForm(region, testing.effort), testing.tolerance,
                                     testing.effort == Effort::kThorough ? testing.scope.id() : 0);
    if (const auto found = verdicts_.find(form); found != verdicts_.end())
      return {.why_not = found->second};
    RegionTesting own = testing;
    if (own.effort == Effort::kThorough && options_.check == Check::kTouched) {
      const size_t family = absl::HashOf(HashFormUpToFloats(region), own.tolerance, own.scope.id());
      if (++thorough_tests_[family] > kMaxThoroughTests) own.effort = Effort::kQuick;
    }
    RegionFinding finding = own.Run(region);
    if (!finding.comparison.differs()) verdicts_[form] = finding.why_not;
    return finding;
  }

  const Inference& inference_;
  const PipelineOptions& options_;
  // By form: why it could not be tested, or empty if it passed.
  absl::flat_hash_map<size_t, std::string> verdicts_;
  absl::flat_hash_map<size_t, int> thorough_tests_;
  absl::flat_hash_map<const Transformer*, int> fruitless_searches_;
  StatusOr<ModelRunner> original_;
  std::vector<NamedDatum> counterexample_;
};

}  // namespace

std::unique_ptr<ValueChecker> MakeValueChecker(const Inference& inference,
                                               const PipelineOptions& options) {
  return std::make_unique<RunningChecker>(inference, options);
}

StatusOr<PipelineReport> RunCheckedPipeline(Model& model, Inference& inference,
                                            const PipelineOptions& options) {
  return RunPipeline(model, inference, options, MakeValueChecker(inference, options).get());
}

}  // namespace tenon::core
