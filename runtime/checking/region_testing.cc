#include "runtime/checking/region_testing.h"

#include "absl/algorithm/container.h"
#include "graph/tensor/tensor_limit.h"
#include "inference/algebra/pool.h"
#include "runtime/checking/region_runner.h"

namespace tenon::core {
namespace {

// In elements, over all the tensors of both sides.
struct Budget {
  double unshrunk;  // a case with more is shrunk first
  double one_case;
  double all_cases;
};
constexpr Budget kQuick = {0, 8e6, 8e6};
constexpr Budget kThorough = {1e5, 8e7, 1e8};
// For the cases that repeat a kind of data.
constexpr double kRepeatBudget = 2e5;
// With more weights than this, a case is costly at any size.
constexpr double kHeavy = 2e4;
// About what noise would allow a product with them, without the runs that measure it.
constexpr double kLongSumTolerance = 1e-5;
// Hostile integers may be taken for sizes.
constexpr int64_t kLeastTensorLimit = 4 << 20;

constexpr std::string_view kTooLarge = "its tensors are too large to test";

class Tester {
 public:
  Tester(const Region& region, const RegionTesting& testing, Effort effort)
      : region_(region), testing_(testing), budget_(effort == Effort::kQuick ? kQuick : kThorough) {
    for (const Region::Operand& operand : region.operands()) {
      AddFact(*operand.fact);
      if (operand.fact->constant && !operand.is_data())
        weights_ += static_cast<double>(operand.fact->constant->size());
    }
    for (const ModelSlice* side : {&region.before(), &region.after()}) {
      hints_.Add(side->nodes(), side->view());
      for (const Node* node : side->nodes()) {
        for (const Value* output : node->outputs()) facts_.push_back(&side->view().fact(output));
      }
    }
    for (const Node* node : region.before().nodes()) AddRequirements(*node);
    for (const Value* result : region.before().results())
      AddDims(region.before().view().fact(result), /*only_exact=*/true);
    if (effort == Effort::kThorough)
      absl::c_copy(testing.requirements.About(dims_, testing.scope),
                   std::back_inserter(conditions_));
  }

  RegionFinding RunQuickly() {
    const int kinds = testing_.tolerance > 0 ? static_cast<int>(DataKind::kLarge) : kNumDataKinds;
    const auto in_turn = static_cast<DataKind>(testing_.turn % kinds);
    Try({{DataKind::kWide, DataKind::kWide}, {.size = 2, .spread = 0}});
    if (weights_ < kHeavy && finding_.comparison.tested) {
      Try({{DataKind::kAssorted, DataKind::kAssorted}, {.size = 5, .spread = 0}});
      Try({{in_turn, in_turn, testing_.turn}, {.size = 2, .spread = 2, .seed = testing_.turn}});
    }
    return std::move(finding_);
  }

  RegionFinding RunThoroughly(const std::optional<TestCase>& suspect) {
    if (suspect) Try(*suspect);
    double spent_before_repeats = 0;
    for (const TestCase& test : PlanTests(dims_, hints_, testing_.tolerance == 0)) {
      if (!test.is_repeat) spent_before_repeats = spent_;
      if (spent_ - spent_before_repeats > kRepeatBudget && finding_.comparison.tested) break;
      Try(test);
    }
    return std::move(finding_);
  }

 private:
  void AddFact(const Fact& fact) {
    facts_.push_back(&fact);
    AddDims(fact, /*only_exact=*/false);
  }

  void AddDims(const Fact& fact, bool only_exact) {
    const auto add = [&](const Dim& dim) {
      if (dim.is_known() && !dim.is_constant() && (!only_exact || dim.is_exact()) &&
          !absl::c_linear_search(dims_, dim))
        dims_.push_back(dim);
    };
    if (fact.shape) absl::c_for_each(*fact.shape, add);
    for (const Dims& item : fact.items) absl::c_for_each(item, add);
    add(fact.length);
    // An element may be small or negative, but its symbols need values.
    for (const Dim& element : fact.contents) {
      ForEachSymbol(element, [&](const Symbol& symbol) { add(SymbolIn(element, symbol)); });
    }
  }

  static Dim SymbolIn(const Dim& dim, const Symbol& symbol) {
    return dim.polynomial()->pool->Make(symbol);
  }

  void AddRequirements(const Node& node) {
    if (&region_.before().view().graph(node) == &testing_.scope || !node.graph().owner()) {
      absl::c_copy(region_.before().view().inference().report(node).requirements,
                   std::back_inserter(conditions_));
    }
  }

  // Of all tensors, and of the largest.
  std::pair<double, double> CountElements(const Sample& sample, int64_t any,
                                          const Shrinking& shrinking) const {
    double all = 0;
    double largest = 0;
    for (const Fact* fact : facts_) {
      double elements = 1;
      for (const int64_t size : shrinking(ShapeAt(fact->shape, sample, any).value_or(Shape())))
        elements *= static_cast<double>(std::max<int64_t>(size, 1));
      all += elements;
      largest = std::max(largest, elements);
    }
    return {all, largest};
  }

  void Try(const TestCase& test) {
    if (finding_.comparison.differs() || spent_ > budget_.all_cases) return;
    const std::optional<Sample> sample = SolveSizes(dims_, conditions_, test.sizes);
    if (!sample) return NoteFailure("no sizes were found at which it runs");
    const double elements = CountElements(*sample, test.sizes.size, {}).first;
    if (elements > test.max_elements) return;
    // Sizes that were chosen for a bound must stay.
    const bool is_ordinary = test.sizes.least > 1;
    if (is_ordinary && may_shrink_ && elements > budget_.unshrunk) {
      const int64_t least = weights_ > kHeavy ? 2 : 4;
      const StatusOr<Comparison> shrunk = RunCase(test, *sample, {region_, *sample, least});
      if (shrunk.ok() && !shrunk->differs()) {
        finding_.comparison.tested |= shrunk->tested;
        has_shrunk_ = true;
        return;
      }
      // Once shrinking has worked, it is the data that the old side refuses.
      if (!shrunk.ok() && has_shrunk_) return;
      if (shrunk.ok()) finding_.comparison.problem = shrunk->problem;
    }
    const bool differed = finding_.comparison.differs();
    StatusOr<Comparison> comparison = RunCase(test, *sample, {});
    if (comparison.ok()) {
      comparison->tested |= finding_.comparison.tested;
      finding_.comparison = *std::move(comparison);
      may_shrink_ &= !differed;
    } else {
      // What cannot be tried at its true sizes is not trusted if it differs at smaller ones.
      if (!absl::IsResourceExhausted(comparison.status())) finding_.comparison.problem.clear();
      NoteFailure(comparison.status().message());
    }
    finding_.test = test;
    finding_.test.sizes.fixed = sample->OfInputs();
  }

  StatusOr<Comparison> RunCase(const TestCase& test, const Sample& sample,
                               const Shrinking& shrinking) {
    const auto [all, largest] = CountElements(sample, test.sizes.size, shrinking);
    if (all - weights_ > budget_.one_case) return absl::ResourceExhaustedError(kTooLarge);
    spent_ += all;
    const TensorLimit limit(kLeastTensorLimit + static_cast<int64_t>(32 * largest));
    RandomData data(hints_, test.data, sample, test.sizes.size, shrinking);
    DatumList operands;
    for (const Region::Operand& operand : region_.operands()) {
      ASSIGN_OR_RETURN(operands.emplace_back(), data.Draw(*operand.value, *operand.fact));
    }
    return CompareSides(region_, operands, shrinking,
                        {weights_ > kHeavy ? kLongSumTolerance : 0, testing_.tolerance});
  }

  void NoteFailure(std::string_view reason) {
    if (finding_.why_not.empty()) finding_.why_not = reason.substr(0, reason.find('\n'));
  }

  const Region& region_;
  const RegionTesting& testing_;
  const Budget budget_;
  DataHints hints_;
  std::vector<const Fact*> facts_;
  std::vector<Dim> dims_;
  std::vector<Condition> conditions_;
  double weights_ = 0;  // the elements of constants that cannot shrink
  double spent_ = 0;
  bool may_shrink_ = true;
  bool has_shrunk_ = false;
  RegionFinding finding_;
};

}  // namespace

RegionFinding RegionTesting::Run(const Region& region) const {
  RegionFinding finding;
  if (effort == Effort::kQuick) finding = Tester(region, *this, effort).RunQuickly();
  if (finding.comparison.differs()) {
    finding = Tester(region, *this, Effort::kThorough).RunThoroughly(finding.test);
  } else if (!finding.comparison.tested && finding.why_not != kTooLarge) {
    finding = Tester(region, *this, Effort::kThorough).RunThoroughly({});
  }
  if (finding.comparison.tested || finding.comparison.differs()) {
    finding.why_not.clear();
  } else if (finding.why_not.empty()) {
    finding.why_not = "every result was empty or NaN";
  }
  return finding;
}

}  // namespace tenon::core
