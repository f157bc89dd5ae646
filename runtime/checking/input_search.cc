#include "runtime/checking/input_search.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "graph/tensor/tensor_limit.h"
#include "inference/constraints/parse_condition.h"

namespace tenon::core {
namespace {

// In elements. Past the first, a batch stays small. Past the second, sizes are not tried.
constexpr double kCheapRun = 4e6;
constexpr double kCostlyRun = 5e8;
// Drawing more at a large size takes longer than most runs do.
constexpr double kLargeInputs = 1e7;
// As WorkMeter counts it. The second is for the cases that repeat a kind of data.
constexpr int64_t kMaxWork = 6'000'000'000;
constexpr int64_t kRepeatWork = 2'000'000;
constexpr int64_t kMaxTensorBytes = int64_t{2} << 30;
constexpr int64_t kMaxHostileTensorBytes = int64_t{64} << 20;

constexpr int64_t kMaxTrips = 1'000'000;
constexpr int64_t kLeastMaxTrips = 1024;
// Dims may be tied through data, as a mask's length is to the indices into it. Only trying finds
// such sizes, and a try that fails is cheap.
constexpr uint32_t kSmallTries = 48;
// A model may need large ones in a branch, where its requirements do not show.
constexpr int64_t kLargeSizes[] = {16, 32, 64, 128, 256, 512, 1024, 16000};
// A detector may find something in one random image of twenty, and nothing in tiny ones.
constexpr int kMaxSmallEmptyRuns = 6;
constexpr uint32_t kRareResultTries = 96;

const NamedDatum* Find(const std::vector<NamedDatum>& inputs, const Value& input) {
  const auto found = std::ranges::find(inputs, input.name(), &NamedDatum::name);
  return found == inputs.end() ? nullptr : &*found;
}

}  // namespace

InputSearch::InputSearch(const Inference& inference, const Requirements& requirements,
                         const DataHints& hints, Options options)
    : inference_(inference), hints_(hints), options_(std::move(options)), max_trips_(kMaxTrips) {
  const Graph& graph = inference.model().graph();
  for (const Value* input : graph.inputs()) {
    const Fact& fact = inference.fact(input);
    ForEachDim(fact, [&](const Dim& dim) {
      if (dim.is_known() && !dim.is_constant() && !absl::c_linear_search(dims_, dim))
        dims_.push_back(dim);
    });
    if (fact.rank() > 1) AddSymbols(fact.shape->front(), batches_);
    const NamedDatum* given = Find(options_.given, *input);
    const Tensor* tensor = given ? std::get_if<Tensor>(&given->datum) : input->tensor().get();
    if (tensor && tensor->rank() == fact.rank()) AddGivenSizes(*input, *tensor);
  }
  absl::c_copy(requirements.About(dims_, graph), std::back_inserter(conditions_));
  AddNamedRelations();
}

void InputSearch::AddGivenSizes(const Value& input, const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Dim& dim = (*inference_.fact(&input).shape)[axis];
    if (const Symbol* symbol = AsSymbol(dim)) {
      given_sizes_.Set(*symbol, tensor.dim(axis));
    } else if (!dim.is_constant()) {
      conditions_.push_back({dim, Condition::kEqual, tensor.dim(axis)});
    }
  }
}

void InputSearch::AddNamedRelations() {
  const Constraints& constraints = inference_.constraints();
  const auto resolve = [&](std::string_view name) -> StatusOr<Dim> {
    const std::optional<int> symbol = constraints.Find(name);
    return symbol ? StatusOr<Dim>(constraints.Simplified(*symbol)) : Invalid("no such dim");
  };
  named_ = conditions_;
  for (int i = 0; i < constraints.dims().size(); ++i) {
    const StatusOr<Dim> spelled = ParseExpression(constraints.dims()[i].name, resolve);
    if (spelled.ok() && *spelled != constraints.Simplified(i))
      named_.push_back({constraints.Simplified(i), Condition::kEqual, *spelled});
  }
}

double InputSearch::CountElements(absl::Span<const Value* const> values,
                                  const Sample& sample) const {
  double all = 0;
  for (const Value* value : values) {
    double elements = 1;
    for (const int64_t size : ShapeAt(inference_.fact(value).shape, sample, 1).value_or(Shape()))
      elements *= static_cast<double>(size);
    all += elements;
  }
  return all;
}

double InputSearch::CountElements(const Sample& sample) const {
  const Graph& graph = inference_.model().graph();
  double all = CountElements(graph.inputs(), sample);
  ForEachNode(graph, [&](const Node& node) { all += CountElements(node.outputs(), sample); });
  return all;
}

std::optional<Sample> InputSearch::Solve(SizePreference sizes) const {
  sizes.least = std::min<int64_t>(sizes.least, 1);
  Symbols symbols;
  for (const Dim& dim : dims_) AddSymbols(dim, symbols);
  for (const Symbol* symbol : symbols) {
    if (const std::optional<int64_t> size = given_sizes_(*symbol)) sizes.fixed.Set(*symbol, *size);
  }
  const auto solve = [&] {
    // A name may be wrong, as "past + 1" is for a prompt, so some tries go without.
    const bool heeds_names = named_.size() > conditions_.size() && sizes.seed % 4 != 3;
    std::optional<Sample> sample = heeds_names ? SolveSizes(dims_, named_, sizes) : std::nullopt;
    return sample ? sample : SolveSizes(dims_, conditions_, sizes);
  };
  std::optional<Sample> wanted = solve();
  if (!wanted || CountElements(*wanted) <= kCheapRun) return wanted;
  for (const Symbol* batch : batches_) {
    if (!sizes.fixed(*batch)) sizes.fixed.Set(*batch, sizes.seed % 8 == 1 ? 2 : 1);
  }
  const std::optional<Sample> smaller = solve();
  const Sample& sample = smaller ? *smaller : *wanted;
  if (sizes.size > 1 && CountElements(sample) > kCostlyRun) return std::nullopt;
  return sample;
}

StatusOr<std::vector<NamedDatum>> InputSearch::Draw(const TestCase& test) {
  const std::optional<Sample> sample = Solve(test.sizes);
  if (!sample) return Invalid("no small sizes meet what the model requires of its inputs");
  latest_elements_ = CountElements(*sample);
  if (latest_elements_ > test.max_elements) return Invalid("its tensors would be too large");
  std::vector<const Value*> drawn;
  absl::c_copy_if(inference_.model().graph().inputs(), std::back_inserter(drawn),
                  [&](const Value* input) {
                    return !inference_.fact(input).StaticShape() && !Find(options_.given, *input);
                  });
  if (test.sizes.size >= kLargeSizes[0] && CountElements(drawn, *sample) > kLargeInputs)
    return Invalid("its inputs would be too large");
  latest_sizes_ = *sample;
  const Shrinking none;
  RandomData data(hints_, test.data, *sample,
                  test.sizes.size + test.sizes.seed % (test.sizes.spread + 1), none);
  const bool draws_defaults = options_.overrides_defaults && test.data.seed % 2 == 1;
  std::vector<NamedDatum> inputs = options_.given;
  for (const Value* input : inference_.model().graph().inputs()) {
    if ((input->tensor() && !draws_defaults) || Find(options_.given, *input)) continue;
    ASSIGN_OR_RETURN(Datum datum, data.Draw(*input, inference_.fact(input)));
    inputs.push_back({input->name(), std::move(datum)});
  }
  return inputs;
}

RunOptions InputSearch::Limits(int64_t slack) { return meter_.Start(slack * max_trips_); }

bool InputSearch::is_over() const {
  const int64_t budget = runs_ == 0 && empty_runs_ > 0 ? 3 * kMaxWork : kMaxWork;
  return is_stopped_ || runs_ >= options_.max_runs || meter_.work() > budget;
}

bool InputSearch::Try(const TestCase& test, Attempt attempt) {
  if (is_over()) return false;
  const StatusOr<std::vector<NamedDatum>> inputs = Draw(test);
  Status status = inputs.status();
  if (status.ok()) {
    // An integer may be taken for a size.
    const auto expected = static_cast<int64_t>(std::min(8 * latest_elements_, 1e15));
    const bool is_tame = test.data.integers <= DataKind::kPositive;
    const TensorLimit limit(expected + (is_tame ? kMaxTensorBytes : kMaxHostileTensorBytes));
    status = attempt(*inputs, Describe(test.data.floats));
  }
  if (absl::IsInternal(status)) {
    Stop();
    failure_ = status;
  }
  failure_.Update(status);
  runs_ += status.ok() ? 1 : 0;
  empty_runs_ += absl::IsFailedPrecondition(status) ? 1 : 0;
  return status.ok();
}

std::optional<TestCase> InputSearch::FindOrdinary(DataKind kind, Attempt attempt) {
  std::vector<SizePreference> ladder = {{options_.size, options_.size > 1 ? 2 : 0}, {2, 0}, {1, 0}};
  const bool has_sizes = !dims_.empty();
  for (uint32_t seed = 0; seed < (has_sizes ? kSmallTries : 2); ++seed)
    ladder.push_back({.size = 1, .spread = 7, .seed = seed});
  for (const int64_t size : absl::MakeSpan(kLargeSizes).subspan(0, has_sizes ? SIZE_MAX : 0))
    ladder.push_back({size, 0});
  // Integers that are neither switches nor indices may be counts, lengths or offsets.
  const DataKind integers[] = {kind, kind, kind, DataKind::kZeros, kind, DataKind::kSmall};
  const int earlier_empty_runs = empty_runs_;
  for (uint32_t i = 0; i < ladder.size(); ++i) {
    const bool is_small = ladder[i].spread > 0;
    if (is_small && empty_runs_ - earlier_empty_runs >= kMaxSmallEmptyRuns) continue;
    TestCase test{{kind, is_small ? integers[i % std::size(integers)] : kind, 2 * i}, ladder[i]};
    if (!Try(test, attempt)) continue;
    test.sizes.fixed = latest_sizes_;
    return test;
  }
  return std::nullopt;
}

void InputSearch::Explore(Attempt attempt) {
  if (options_.suspect) Try(*options_.suspect, attempt);
  std::vector<TestCase> ordinary;
  for (const DataKind kind : {DataKind::kPlain, DataKind::kPositive}) {
    if (std::optional<TestCase> found = FindOrdinary(kind, attempt)) {
      ordinary.push_back(*std::move(found));
      max_trips_ = std::max(kLeastMaxTrips, 8 * meter_.trips());
    }
  }
  if (ordinary.empty()) {
    ordinary.push_back({{}, {options_.size}});
    max_trips_ = kLeastMaxTrips;
  }
  // The integers of a suspect case may be what keeps a run from getting to it.
  for (size_t i = 0; options_.suspect && i < ordinary.size(); ++i) {
    TestCase tamed = *options_.suspect;
    tamed.data.integers = ordinary[i].data.integers;
    Try(tamed, attempt);
  }
  std::vector<TestCase> plan = PlanTests(dims_, hints_, options_.extreme);
  if (options_.suspect) plan.front().data = options_.suspect->data;
  int64_t work_before_repeats = 0;
  for (size_t i = 0; i < plan.size() && !is_over(); ++i) {
    if (!plan[i].is_repeat) work_before_repeats = meter_.work();
    if (meter_.work() - work_before_repeats > kRepeatWork) break;
    if (Try(plan[i], attempt)) continue;
    // Keep what is new in this case, and take the rest from one that ran.
    const TestCase& base = ordinary[i % ordinary.size()];
    TestCase tamed = plan[i];
    tamed.data.integers = base.data.integers;
    const bool is_for_sizes = plan[i].sizes.least < 2;
    if (is_for_sizes) {
      Try(tamed, attempt);
    } else if (dims_.empty() || !Try({plan[i].data, base.sizes}, attempt)) {
      Try({tamed.data, base.sizes}, attempt);
    }
  }
}

void InputSearch::SeekRareResult(Attempt attempt) {
  using enum DataKind;
  constexpr DataKind kKinds[] = {kPositive, kWide, kTies, kHalves};
  constexpr int64_t kSizes[] = {64, 128, 256};
  for (uint32_t i = 0; i < kRareResultTries && runs_ == 0; ++i)
    Try({{kKinds[i % std::size(kKinds)], kPlain, i}, {kSizes[i % std::size(kSizes)], 0}}, attempt);
}

Status InputSearch::Run(Attempt attempt) {
  if (options_.only.empty()) {
    Explore(attempt);
    if (empty_runs_ > 0) SeekRareResult(attempt);
  } else {
    max_trips_ = kLeastMaxTrips;
    for (const TestCase& test : options_.only) Try(test, attempt);
  }
  if (absl::IsInternal(failure_)) return failure_;
  return runs_ > 0 || is_stopped_ ? OkStatus()
                                  : Within("it ran on none of the inputs tried", failure_);
}

bool GivesEveryInput(const std::vector<NamedDatum>& inputs, const Graph& graph) {
  return absl::c_all_of(
      graph.inputs(), [&](const Value* input) { return input->tensor() || Find(inputs, *input); });
}

std::string DescribeShapes(absl::Span<const NamedDatum> inputs) {
  return absl::StrJoin(inputs, ", ", [](std::string* out, const NamedDatum& input) {
    absl::StrAppend(out, input.name, ": ", ToString(input.datum));
  });
}

}  // namespace tenon::core
