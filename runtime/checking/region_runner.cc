#include "runtime/checking/region_runner.h"

#include "absl/algorithm/container.h"
#include "runtime/checking/model_runner.h"

namespace tenon::core {
namespace {

constexpr int64_t kMaxTrips = 1024;

bool ComputesHalves(const ModelSlice& side) {
  return absl::c_any_of(side.nodes(), [&](const Node* node) {
    return side.view().fact(node->output(0)).dtype == DType::kFloat16;
  });
}

class RegionRunner {
 public:
  RegionRunner(const Region& region, absl::Span<const Datum> operands, const Shrinking& shrinking)
      : region_(region), operands_(operands), shrinking_(shrinking) {}

  // It rounds float16 after each node, unless it runs as a model.
  StatusOr<DatumList> Run(const ModelSlice& side, RoundingNoise* noise, bool as_model = false) {
    const auto is_plain = [](const Node* node) {
      return node->subgraphs().empty() && FindKernel(node->op()) &&
             !node->op().name().starts_with("Optional");
    };
    return !as_model && absl::c_all_of(side.nodes(), is_plain) ? CallKernels(side, noise)
                                                               : RunAsModel(side, noise);
  }

  Infinities FindInfinities() const {
    Infinities found = Infinities::kOverflow;
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!HoldsInfinity(operands_[i])) continue;
      if (!region_.operands()[i].fact->constant) return Infinities::kInputs;
      found = Infinities::kConstants;
    }
    for (const Node* node : region_.before().nodes()) {
      if (HoldsInfinity(node->op().AsTensor("value"))) found = Infinities::kConstants;
    }
    return found;
  }

 private:
  // Compiling a model would cost many times what a few small kernels do.
  StatusOr<DatumList> CallKernels(const ModelSlice& side, RoundingNoise* noise) {
    absl::flat_hash_map<const Value*, Datum> data(operands_.size() + side.nodes().size());
    for (size_t i = 0; i < operands_.size(); ++i) data[region_.operands()[i].value] = operands_[i];
    for (const Node* node : side.nodes()) {
      const ModelView::Inputs values = side.view().inputs(*node);
      DatumList inputs(values.size());
      absl::InlinedVector<const Datum*, 8> given(values.size());
      for (size_t i = 0; i < values.size(); ++i) {
        if (!values[i]) continue;
        given[i] = &(inputs[i] = data[values[i]]);
        if (std::holds_alternative<std::monostate>(inputs[i]) && !node->Is("Identity"))
          return Invalid(Path(*node), ": its input ", i, " is missing");
      }
      if (noise) noise->Apply(node->op(), values, absl::MakeSpan(inputs));
      const std::optional<Op> adapted = shrinking_.Adapt(node->op());
      const Op& op = adapted ? *adapted : node->op();
      DatumList outputs(node->num_outputs());
      const Status ran = RunKernel(*FindKernel(op), {op, given, absl::MakeSpan(outputs), pool_});
      if (!ran.ok()) return Within(op.name(), ran);
      for (const Value* output : node->outputs())
        data[output] = std::move(outputs[output->index()]);
    }
    DatumList results;
    for (const Value* result : side.results()) results.push_back(data[result]);
    return results;
  }

  // Constants are inputs too if they have shrunk.
  StatusOr<DatumList> RunAsModel(const ModelSlice& side, RoundingNoise* noise) {
    Values values;
    std::vector<NamedDatum> inputs;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Value* value = region_.operands()[i].value;
      if (value->is_constant() && std::get<Tensor>(operands_[i]) == *value->tensor()) continue;
      values.push_back(value);
      AddNamed(*value, operands_[i], inputs);
    }
    ASSIGN_OR_RETURN(const ModelRunner runner, ModelRunner::Create(side.ToModel(values, inputs)));
    WorkMeter meter;
    RunOptions options = meter.Start(&side == &region_.before() ? kMaxTrips : 2 * kMaxTrips);
    if (noise) {
      options.on_inputs = [&](const Node& node, absl::Span<Datum> data) {
        noise->Apply(node.op(), node.inputs(), data);
      };
    }
    options.seed_of = [](const Node&) { return 0; };
    return runner.Run(inputs, options);
  }

  const Region& region_;
  const absl::Span<const Datum> operands_;
  const Shrinking& shrinking_;
  ThreadPool pool_{1};
};

}  // namespace

StatusOr<Comparison> CompareSides(const Region& region, absl::Span<const Datum> operands,
                                  const Shrinking& shrinking, const Tolerance& tolerance) {
  RegionRunner runner(region, operands, shrinking);
  const StatusOr<DatumList> expected = runner.Run(region.before(), nullptr);
  RETURN_IF_ERROR(expected.status());
  const StatusOr<DatumList> actual = runner.Run(region.after(), nullptr);
  if (absl::IsUnimplemented(actual.status()) || absl::IsResourceExhausted(actual.status()))
    return actual.status();
  const auto compare_with = [&](const StatusOr<DatumList>& results, bool as_model) {
    const auto before = [&](RoundingNoise& noise) {
      return runner.Run(region.before(), &noise, as_model);
    };
    const auto after = [&](RoundingNoise& noise) { return runner.Run(region.after(), &noise); };
    return Compare({results, before}, {actual, after}, tolerance,
                   [&] { return runner.FindInfinities(); });
  };
  Comparison comparison = compare_with(expected, /*as_model=*/false);
  if (!comparison.differs() || !ComputesHalves(region.before())) return comparison;
  // The replacement may be the more accurate one.
  const StatusOr<DatumList> unrounded = runner.Run(region.before(), nullptr, /*as_model=*/true);
  return unrounded.ok() ? compare_with(unrounded, /*as_model=*/true) : comparison;
}

std::vector<NamedDatum> NameCut(const Region& region, absl::Span<const Datum> operands) {
  std::vector<NamedDatum> inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value& value = *region.operands()[i].value;
    if (!value.is_constant()) AddNamed(value, operands[i], inputs);
  }
  return inputs;
}

}  // namespace tenon::core
