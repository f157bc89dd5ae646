#include "runtime/conversion/calibration.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "graph/operators/traits.h"
#include "kernels/base/convert.h"
#include "runtime/checking/input_search.h"
#include "runtime/conversion/rounding_error.h"
#include "runtime/execution/kernel_evaluator.h"

namespace tenon::core {
namespace {

// Other inputs will give larger values than these few did.
constexpr double kHeadroom = 4;
constexpr int64_t kUsualSize = 16;
constexpr size_t kRandomRuns = 2;
// Of a node in a loop.
constexpr int kMaxMeasurements = 4;

bool Chooses(const Node& node, absl::Span<const Datum> inputs) {
  const Op& op = node.op();
  const auto is_float = [](const Datum& datum) {
    return absl::c_any_of(TensorsOf(datum), [](const Tensor& x) { return IsFloat(x.dtype()); });
  };
  const bool jumps = HasTrait(op, Trait::kComparison) || HasTrait(op, Trait::kDiscontinuous) ||
                     (node.Is("Cast") && !IsFloat(DTypeFromCode(op.Int("to", 0))));
  return jumps && !node.Is("GridSample") && absl::c_any_of(inputs, is_float);
}

DatumList Clones(absl::Span<const Datum> data) {
  DatumList clones(data.begin(), data.end());
  for (Datum& datum : clones) {
    for (Tensor& tensor : TensorsOf(datum)) tensor = tensor.Clone().value_or(Tensor());
  }
  return clones;
}

double LargestError(absl::Span<const Datum> expected, absl::Span<const Datum> actual) {
  double error = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const absl::Span<const Tensor> a = TensorsOf(expected[i]);
    const absl::Span<const Tensor> b = TensorsOf(actual[i]);
    if (a.size() != b.size()) return INFINITY;
    for (size_t k = 0; k < a.size(); ++k) error = std::max(error, RelativeError(a[k], b[k]));
  }
  return error;
}

// Random operators draw alike in all runs.
RunOptions Seeded(RunOptions options) {
  options.seed_of = [](const Node&) { return 1; };
  return options;
}

}  // namespace

StatusOr<Calibration> Calibration::Run(const Inference& inference,
                                       const std::vector<Inputs>& given) {
  ASSIGN_OR_RETURN(ModelCopy reference, ModelCopy::Of(inference));
  Calibration calibration(std::move(reference));
  const Requirements requirements(inference);
  DataHints hints;
  hints.AddModel(inference);
  for (const Inputs& inputs : given.empty() ? std::vector<Inputs>(1) : given) {
    InputSearch search(inference, requirements, hints,
                       {.given = inputs,
                        .size = kUsualSize,
                        .extreme = false,
                        .max_runs = inputs.empty() ? kRandomRuns : 1});
    RETURN_IF_ERROR(search.Run([&](const Inputs& complete, std::string_view) {
      return calibration.Record(complete, search.Limits());
    }));
  }
  return calibration;
}

Status Calibration::Record(const Inputs& inputs, RunOptions options) {
  Trace trace{inputs};
  Choice* open = nullptr;
  options.on_inputs = [&](const Node& copy, absl::Span<Datum> data) {
    const Node* node = reference_.Original(copy);
    open = node && Chooses(*node, data) ? &trace.choices[node].emplace_back(Clones(data)) : nullptr;
    if (node) NoteRange(*node, data, /*are_inputs=*/true);
  };
  options.on_outputs = [&](const Node& copy, absl::Span<Datum> data) {
    if (open) std::exchange(open, nullptr)->outputs = Clones(data);
    if (const Node* node = reference_.Original(copy)) NoteRange(*node, data, /*are_inputs=*/false);
  };
  ASSIGN_OR_RETURN(trace.outputs, reference_.runner.Run(inputs, Seeded(std::move(options))));
  traces_.push_back(std::move(trace));
  return OkStatus();
}

void Calibration::NoteRange(const Node& node, absl::Span<const Datum> data, bool are_inputs) {
  // The standard has these square in float, but not every runtime does.
  const bool squares =
      are_inputs && node.op().type().ends_with("Normalization") && !node.Is("BatchNormalization");
  for (int i = 0; i < data.size(); ++i) {
    const auto* tensor = std::get_if<Tensor>(&data[i]);
    if (!tensor || (are_inputs && (!node.input(i) || node.input(i)->is_constant()))) continue;
    const double largest = LargestMagnitude(*tensor);
    const bool is_large = (squares ? largest * largest : largest) > kLargestHalf / kHeadroom;
    if (!is_large && (largest == 0 || largest >= kLeastUsefulHalf)) continue;
    out_of_range_.try_emplace(&node,
                              absl::StrFormat("its %s %s %.3g", are_inputs ? "input" : "output",
                                              is_large ? "reaches" : "is at most", largest));
  }
}

std::vector<std::pair<double, const Node*>> Calibration::RankByOwnError() const {
  std::vector<std::pair<double, const Node*>> ranking;
  absl::flat_hash_map<const Node*, int> counts;
  DatumList rounded;
  RunOptions options;
  options.on_inputs = [&](const Node& copy, absl::Span<Datum> data) {
    rounded.clear();
    if (!reference_.Original(copy) || OnlyMoves(copy) || Chooses(copy, data) ||
        HasTrait(copy.op(), Trait::kRandom) || ++counts[&copy] > kMaxMeasurements)
      return;
    std::vector<Tensor> inputs;
    for (const Datum& datum : data) {
      Tensor& x = inputs.emplace_back(TensorsOf(datum).empty() ? Tensor() : TensorsOf(datum)[0]);
      if (x.dtype() != DType::kFloat) continue;
      x = Convert(Convert(x, DType::kFloat16).value_or(x), DType::kFloat).value_or(x);
    }
    const auto outputs = RunOperator(copy.op(), inputs, copy.num_outputs());
    if (outputs.ok()) rounded.assign(outputs->begin(), outputs->end());
  };
  options.on_outputs = [&](const Node& copy, absl::Span<Datum> data) {
    if (rounded.empty()) return;
    ranking.emplace_back(LargestError(data.first(1), rounded), reference_.Original(copy));
    rounded.clear();
  };
  for (const Trace& trace : traces_)
    reference_.runner.Run(trace.inputs, Seeded(options)).IgnoreError();
  std::ranges::stable_sort(ranking, std::greater(), &std::pair<double, const Node*>::first);
  std::erase_if(ranking,
                [&](const auto& entry) { return std::exchange(counts[entry.second], -1) < 0; });
  return ranking;
}

double Calibration::MeasureError(const ModelCopy& converted) const {
  double error = 0;
  for (const Trace& trace : traces_) {
    absl::flat_hash_map<const Node*, size_t> turns;
    const Choice* open = nullptr;
    RunOptions options;
    options.on_inputs = [&](const Node& copy, absl::Span<Datum> data) {
      const auto choices = trace.choices.find(converted.Original(copy));
      const bool is_known = choices != trace.choices.end() && turns[&copy] < choices->second.size();
      open = is_known ? &choices->second[turns[&copy]++] : nullptr;
      if (open) error = std::max(error, LargestError(open->inputs, data));
    };
    options.on_outputs = [&](const Node&, absl::Span<Datum> data) {
      for (size_t i = 0; open && i < data.size(); ++i) {
        auto* own = std::get_if<Tensor>(&data[i]);
        const auto* given = std::get_if<Tensor>(&open->outputs[i]);
        if (own && given) *own = Convert(*given, own->dtype()).value_or(*own);
      }
      open = nullptr;
    };
    const StatusOr<DatumList> outputs = converted.runner.Run(trace.inputs, Seeded(options));
    error = std::max(error, outputs.ok() ? LargestError(trace.outputs, *outputs) : INFINITY);
  }
  return error;
}

}  // namespace tenon::core
