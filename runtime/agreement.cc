#include "runtime/agreement.h"

#include "absl/strings/str_join.h"
#include "runtime/comparison.h"
#include "runtime/random_inputs.h"

namespace tenon::core {
namespace {

constexpr size_t kRuns = 3;
constexpr SizeRange kSmallSizes[] = {{2, 2}, {3, 7}, {1, 1}, {8, 20}, {4, 4}, {33, 33}};
// Dims may be tied through data, as a mask's length is to the indices into it. Only trying finds
// such sizes, and a try that fails is cheap.
constexpr int kRetries = 100;
constexpr SizeRange kRetrySizes = {1, 8};
// For a model that needs them in a branch, where its requirements do not show. One run is enough.
constexpr SizeRange kLargeSizes[] = {{64, 64}, {256, 256}, {512, 512}};

using Data = std::vector<NamedDatum>;

bool DrawsRandomly(const Model& model) {
  bool draws = false;
  ForEachNode(model.graph(),
              [&](const Node& node) { draws |= node.op().IsRandom() && !node.Is("Dropout"); });
  return draws;
}

Data InputsFor(const Session& session, Data inputs) {
  std::erase_if(inputs, [&](const NamedDatum& input) {
    return std::ranges::count(session.inputs(), input.name, &Session::Port::name) == 0;
  });
  return inputs;
}

std::string FindMismatch(const Data& expected, const StatusOr<Data>& actual, double tolerance) {
  if (!actual.ok()) return absl::StrCat("the second model fails: ", actual.status().message());
  for (const auto& [name, datum] : expected) {
    const auto twin = std::ranges::find(*actual, name, &NamedDatum::name);
    if (twin == actual->end()) return absl::StrCat("the second model has no output '", name, "'");
    const Status same = CompareData(twin->datum, datum, tolerance);
    if (!same.ok()) return absl::StrCat("the output '", name, "' ", same.message());
  }
  return "";
}

std::string FindFirstDivergence(const Session& first, const Session& second, const Data& inputs,
                                double tolerance) {
  absl::flat_hash_map<std::string, Tensor> expected;
  const auto keep = [&](const Value& value, const Datum& datum) {
    const auto* tensor = std::get_if<Tensor>(&datum);
    if (tensor && !value.graph().owner() && !value.is_omitted())
      expected[value.name()] = tensor->Clone().value_or(Tensor());
  };
  std::string divergence;
  const auto compare = [&](const Value& value, const Datum& datum) {
    const auto twin = expected.find(value.name());
    if (!divergence.empty() || value.graph().owner() || twin == expected.end()) return;
    const Status same = CompareData(datum, twin->second, tolerance);
    if (!same.ok())
      divergence = absl::StrCat("'", value.name(), "', from ", Path(*value.producer()), ", ",
                                same.message());
  };
  first.Run(inputs, {.on_value = keep}).IgnoreError();
  second.Run(InputsFor(second, inputs), {.on_value = compare}).IgnoreError();
  return divergence;
}

// An error means that the first model does not run at these sizes.
Status TrySizes(const Session& first, const Session& second, SizeRange sizes, double tolerance,
                Random& random, Agreement& agreement) {
  ASSIGN_OR_RETURN(const Data inputs, CompleteRandomly({}, first.inference(), sizes, random));
  ASSIGN_OR_RETURN(const Data expected, first.Run(inputs));
  agreement.tried.push_back(
      absl::StrJoin(inputs, ", ", [](std::string* out, const NamedDatum& input) {
        absl::StrAppend(out, input.name, ": ", ToString(input.datum));
      }));
  agreement.mismatch = FindMismatch(expected, second.Run(InputsFor(second, inputs)), tolerance);
  if (!agreement.mismatch.empty())
    agreement.first_divergence = FindFirstDivergence(first, second, inputs, tolerance);
  return OkStatus();
}

}  // namespace

StatusOr<Agreement> CompareSessions(const Session& first, const Session& second, double tolerance) {
  if (DrawsRandomly(first.inference().model()))
    return Unsupported("the model draws random numbers");
  Agreement agreement;
  Random random;
  Status failure;
  std::vector<SizeRange> small(std::begin(kSmallSizes), std::end(kSmallSizes));
  small.insert(small.end(), kRetries, kRetrySizes);
  for (const SizeRange sizes : small) {
    if (agreement.tried.size() < kRuns && agreement.mismatch.empty())
      failure.Update(TrySizes(first, second, sizes, tolerance, random, agreement));
  }
  for (const SizeRange sizes : kLargeSizes) {
    if (agreement.tried.empty())
      failure.Update(TrySizes(first, second, sizes, tolerance, random, agreement));
  }
  if (agreement.tried.empty())
    return Within("it ran at none of the sizes tried; set them with --dim", failure);
  return agreement;
}

}  // namespace tenon::core
