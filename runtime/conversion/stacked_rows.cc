#include "runtime/conversion/stacked_rows.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "runtime/checking/compare_models.h"
#include "runtime/conversion/model_copy.h"
#include "runtime/execution/input_binding.h"
#include "runtime/execution/kernel_evaluator.h"

namespace tenon::core {
namespace {

constexpr int kRuns = 3;
constexpr double kTolerance = 1e-3;

using Inputs = std::vector<NamedDatum>;

// Indices and masks stay valid if their elements only change places.
StatusOr<Tensor> Varied(const Tensor& tensor, int run) {
  ASSIGN_OR_RETURN(Tensor varied, tensor.Clone());
  if (varied.size() == 0 || BitWidth(varied.dtype()) < 8) return varied;
  std::byte* bytes = varied.mutable_data();
  std::rotate(bytes, bytes + run % varied.size() * BitWidth(varied.dtype()) / 8,
              bytes + varied.byte_size());
  if (varied.dtype() != DType::kFloat) return varied;
  for (float& x : absl::MakeSpan(varied.mutable_data<float>(), varied.size()))
    x /= static_cast<float>(1 + run);
  return varied;
}

StatusOr<Tensor> Stack(absl::Span<const Datum> rows, int axis, int64_t outer) {
  const auto* first = std::get_if<Tensor>(rows.data());
  if (!first || axis >= first->rank()) return Invalid("it has no axis for the batch");
  const int64_t rounds = Product(first->shape(), 0, axis) * outer;
  std::vector<Tensor> parts;
  Shape shape = first->shape();
  shape[axis] = 0;
  for (const Datum& row : rows) {
    const auto& tensor = std::get<Tensor>(row);
    if (tensor.rank() != first->rank() || (rounds > 0 && tensor.size() % rounds != 0))
      return Invalid("its shape differs from row to row");
    parts.push_back(tensor.Reshaped({rounds, rounds > 0 ? tensor.size() / rounds : 0}));
    shape[axis] += tensor.dim(axis);
  }
  ASSIGN_OR_RETURN(const std::vector<Tensor> joined,
                   RunOperator(Op("", "Concat", kLastOpset, {{"axis", int64_t{1}}}), parts, 1));
  if (joined[0].size() != Product(shape)) return Invalid("its shape differs from row to row");
  return joined[0].Reshaped(shape);
}

class RowComparison {
 public:
  RowComparison(const ModelRunner& original, const Inference& inference, const ModelCopy& repaired,
                const BatchPlaces& places)
      : runnables_{AsRunnable(original), AsRunnable(repaired.runner)},
        original_(runnables_[0], original.inference()),
        repaired_(runnables_[1], original.inference()),
        inference_(inference),
        copy_(repaired),
        places_(places) {}

  // Gives an empty string if they agree.
  StatusOr<std::string> Attempt(const Inputs& inputs, bool equal_rows, InputSearch& search) {
    RETURN_IF_ERROR(Prepare(inputs, equal_rows));
    const auto run_rows = [&](RoundingNoise* noise) -> StatusOr<DatumList> {
      std::vector<DatumList> results(graph().num_results());
      for (const Inputs& row : rows_) {
        ASSIGN_OR_RETURN(const DatumList outputs, original_.Run(row, search.Limits(), noise));
        for (size_t i = 0; i < outputs.size(); ++i) results[i].push_back(outputs[i]);
      }
      DatumList stacked;
      for (int i = 0; i < results.size(); ++i)
        stacked.push_back(Expected(*graph().result(i), results[i]));
      return stacked;
    };
    const StatusOr<DatumList> expected = run_rows(nullptr);
    RETURN_IF_ERROR(expected.status());
    const StatusOr<DatumList> actual = repaired_.Run(batch_, search.Limits(2));
    if (!actual.ok()) return std::string(actual.status().message());
    const Comparison comparison = Compare(
        {expected, [&](RoundingNoise& noise) { return run_rows(&noise); }},
        {actual,
         [&](RoundingNoise& noise) { return repaired_.Run(batch_, search.Limits(2), &noise); }},
        Tolerance::ForModels(kTolerance), [] { return Infinities::kInputs; });
    if (!comparison.differs() && !comparison.tested)
      return absl::FailedPreconditionError("every output was empty or NaN");
    if (!comparison.differs()) return std::string();
    const Node* culprit = FindCulprit(search);
    const Node* last = graph().result(comparison.output)->producer();
    return absl::StrCat(Path(culprit ? *culprit
                             : last  ? *last
                                     : graph().return_node()),
                        ": it does not give the stacked results of the rows, so the output '",
                        graph().notes().outputs[comparison.output].name, "' ", comparison.problem);
  }

 private:
  const Graph& graph() const { return inference_.model().graph(); }

  Status Prepare(const Inputs& inputs, bool equal_rows) {
    rows_.assign(kRuns, inputs);
    batch_ = inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value* input = *std::ranges::find(graph().inputs(), inputs[i].name, &Value::name);
      if (!places_.contains(input)) continue;
      DatumList rows;
      for (int run = 0; run < kRuns; ++run) {
        ASSIGN_OR_RETURN(rows_[run][i].datum,
                         Varied(std::get<Tensor>(inputs[i].datum), equal_rows ? 0 : run));
        rows.push_back(rows_[run][i].datum);
      }
      ASSIGN_OR_RETURN(batch_[i].datum, Stack(rows, places_.at(input).axis, 1));
    }
    ASSIGN_OR_RETURN(const BoundInputs bound,
                     BindInputs(batch_, graph(), inference_.constraints()));
    sizes_ = bound.sizes;
    return OkStatus();
  }

  // Where inference has lost the batch, it is taken for the first axis.
  Datum Expected(const Value& value, const DatumList& rows) const {
    const auto found = places_.find(&value);
    if (found == places_.end() && inference_.fact(&value).is_exact()) return rows[0];
    const BatchPlace place = found == places_.end() ? BatchPlace() : found->second;
    const StatusOr<Tensor> stacked =
        Stack(rows, place.axis, Evaluate(place.outer, sizes_).value_or(1));
    return stacked.ok() ? Datum(*stacked) : rows[0];
  }

  const Node* FindCulprit(InputSearch& search) const {
    absl::flat_hash_map<std::string, DatumList> seen;
    for (const Inputs& row : rows_) {
      RunOptions options = search.Limits();
      options.on_value = [&](const Value& value, const Datum& datum) {
        if (const auto* tensor = std::get_if<Tensor>(&datum); tensor && !value.graph().owner())
          seen[value.name()].push_back(tensor->Clone().value_or(Tensor()));
      };
      original_.Run(row, options).IgnoreError();
    }
    const Node* culprit = nullptr;
    RunOptions options = search.Limits(2);
    options.on_value = [&](const Value& copied, const Datum& datum) {
      const Node* node = copy_.Original(*copied.producer());
      const auto rows = seen.find(copied.name());
      if (culprit || !node || node->graph().owner() || rows == seen.end() ||
          rows->second.size() != kRuns)
        return;
      const Value& value = *node->output(copied.index());
      if (!places_.contains(&value) && inference_.fact(&value).is_exact()) return;
      if (CompareOnce(Expected(value, rows->second), datum, Tolerance::ForModels(kTolerance))
              .differs())
        culprit = node;
    };
    repaired_.Run(batch_, options).IgnoreError();
    return culprit;
  }

  const Runnable runnables_[2];
  const Subject original_;
  const Subject repaired_;
  const Inference& inference_;
  const ModelCopy& copy_;
  const BatchPlaces& places_;
  std::vector<Inputs> rows_;
  Inputs batch_;
  SymbolSizes sizes_;
};

}  // namespace

StatusOr<std::string> CompareWithStackedRows(const ModelRunner& original, const Inference& repaired,
                                             const BatchPlaces& places, bool equal_rows) {
  const StatusOr<ModelCopy> copy = ModelCopy::Of(repaired);
  if (!copy.ok()) return std::string(copy.status().message());
  RowComparison comparison(original, repaired, *copy, places);
  const Requirements requirements(original.inference());
  DataHints hints;
  hints.AddModel(original.inference());
  InputSearch search(original.inference(), requirements, hints, {.extreme = false, .max_runs = 2});
  std::string mismatch;
  RETURN_IF_ERROR(search.Run([&](const Inputs& inputs, std::string_view) -> Status {
    ASSIGN_OR_RETURN(mismatch, comparison.Attempt(inputs, equal_rows, search));
    if (!mismatch.empty()) search.Stop();
    return OkStatus();
  }));
  return mismatch;
}

}  // namespace tenon::core
