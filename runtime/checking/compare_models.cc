#include "runtime/checking/compare_models.h"

#include "absl/algorithm/container.h"
#include "runtime/execution/input_binding.h"

namespace tenon::core {
namespace {

using Data = std::vector<NamedDatum>;

Infinities FindInfinities(const Model& model, const Data& inputs) {
  if (absl::c_any_of(inputs, [](const NamedDatum& input) { return HoldsInfinity(input.datum); }))
    return Infinities::kInputs;
  bool found = absl::c_any_of(model.Constants(), [](const Value* constant) {
    return constant->is_used() && HoldsInfinity(*constant->tensor());
  });
  ForEachNode(model.graph(),
              [&](const Node& node) { found |= HoldsInfinity(node.op().AsTensor("value")); });
  return found ? Infinities::kConstants : Infinities::kOverflow;
}

// Then shapes are all that there is to compare.
bool IsAlwaysEmpty(const Inference& inference) {
  const std::vector<const Value*> results = inference.model().graph().return_node().inputs();
  return absl::c_all_of(results, [&](const Value* result) {
    return std::ranges::count(inference.fact(result).shape.value_or(Dims()), 0) > 0;
  });
}

class ModelComparison {
 public:
  ModelComparison(const Runnable& reference, absl::Span<const Runnable> others,
                  const ComparisonOptions& options)
      : options_(options),
        source_(options.constrained_by ? *options.constrained_by : reference.inference),
        requirements_(source_),
        reference_(reference, reference.inference) {
    hints_.AddModel(source_);
    if (options.constrained_by) hints_.AddModel(reference.inference);
    for (const Runnable& other : others) {
      others_.emplace_back(other, reference.inference);
      hints_.AddModel(other.inference);
    }
  }

  StatusOr<Agreement> Run() {
    for (const Data& given : options_.given) {
      if (agreement_.mismatch.empty()) RETURN_IF_ERROR(RunGiven(given));
    }
    if (agreement_.mismatch.empty() && options_.max_runs > 0) {
      const bool extreme = options_.extreme && options_.tolerance.declared == 0 &&
                           options_.tolerance.relative <= ComparisonOptions::kDefaultTolerance;
      InputSearch search(
          source_, requirements_, hints_,
          {.extreme = extreme, .max_runs = options_.max_runs, .only = options_.only});
      Status ran = search.Run([&](const Data& inputs, std::string_view data) -> Status {
        ASSIGN_OR_RETURN(const bool tested, Attempt(inputs, data, &search));
        if (!agreement_.mismatch.empty()) search.Stop();
        return tested ? OkStatus() : Untested();
      });
      if (absl::IsInternal(ran)) return ran;
      if (!ran.ok() && agreement_.tried.empty())
        return absl::FailedPreconditionError(ran.message());
    }
    if (agreement_.tried.empty() && agreement_.mismatch.empty()) return Untested();
    return std::move(agreement_);
  }

 private:
  Status Untested() const { return absl::FailedPreconditionError(why_untested_); }

  Status RunGiven(const Data& given) {
    if (GivesEveryInput(given, source_.model().graph()))
      return Within("on the given inputs", Attempt(given, "given values", nullptr).status());
    InputSearch search(source_, requirements_, hints_, {.given = given, .max_runs = 1});
    return Within("with the given inputs", search.Run([&](const Data& inputs, std::string_view) {
      return Attempt(inputs, "given values", &search).status();
    }));
  }

  // Gives whether anything was tested. With no search, a Loop may take as long as it likes.
  StatusOr<bool> Attempt(const Data& inputs, std::string_view data, InputSearch* search) {
    if (options_.constrained_by) {
      ASSIGN_OR_RETURN(const BoundInputs bound,
                       BindInputs(inputs, source_.model().graph(), source_.constraints()));
      if (!bound.facts_hold) {
        why_untested_ = "the inputs break an assumption that the rewrites rest on";
        return false;
      }
    }
    const auto limits = [&](int64_t slack) {
      return search ? search->Limits(slack) : RunOptions();
    };
    const StatusOr<DatumList> expected = reference_.Run(inputs, limits(1));
    RETURN_IF_ERROR(expected.status());
    const auto rerun_reference = [&](RoundingNoise& noise) {
      return reference_.Run(inputs, limits(2), &noise);
    };
    const auto find_infinities = [&] { return FindInfinities(reference_.model(), inputs); };
    bool tested = others_.empty() || IsAlwaysEmpty(source_);
    for (const Subject& other : others_) {
      const StatusOr<DatumList> actual = other.Run(inputs, limits(2));
      if (absl::IsResourceExhausted(actual.status())) return actual.status();
      const auto rerun = [&](RoundingNoise& noise) { return other.Run(inputs, limits(2), &noise); };
      const Comparison comparison = Compare({expected, rerun_reference}, {actual, rerun},
                                            options_.tolerance, find_infinities);
      tested |= comparison.tested;
      if (!comparison.differs()) continue;
      const std::string divergence = FindFirstDivergence(other, inputs, limits(2));
      agreement_.mismatch = absl::StrCat(
          actual.ok()
              ? absl::StrCat("the output '",
                             reference_.model().graph().notes().outputs[comparison.output].name,
                             "' ", comparison.problem)
              : absl::StrCat("the second model fails: ", actual.status().message()),
          "\n  on ", data, " in the inputs ", DescribeShapes(inputs),
          divergence.empty() ? "" : "\n  the first tensor that diverges is ", divergence);
      agreement_.counterexample = inputs;
      return true;
    }
    if (tested) agreement_.tried.push_back(DescribeShapes(inputs));
    return tested;
  }

  std::string FindFirstDivergence(const Subject& other, const Data& inputs,
                                  RunOptions options) const {
    absl::flat_hash_map<std::string, Tensor> kept;
    options.on_value = [&](const Value& value, const Datum& datum) {
      const auto* tensor = std::get_if<Tensor>(&datum);
      if (tensor && !value.graph().owner() && !value.is_omitted())
        kept[value.name()] = tensor->Clone().value_or(Tensor());
    };
    reference_.Run(inputs, options).IgnoreError();
    std::string divergence;
    options.on_value = [&](const Value& value, const Datum& datum) {
      const auto twin = kept.find(value.name());
      if (!divergence.empty() || value.graph().owner() || twin == kept.end()) return;
      const Comparison comparison = CompareOnce(twin->second, datum, options_.tolerance);
      if (comparison.differs()) {
        divergence = absl::StrCat("'", value.name(), "', from ", Path(*value.producer()), ", ",
                                  comparison.problem);
      }
    };
    other.Run(inputs, options).IgnoreError();
    return divergence;
  }

  const ComparisonOptions& options_;
  const Inference& source_;
  const Requirements requirements_;
  const Subject reference_;
  std::vector<Subject> others_;
  DataHints hints_;
  Agreement agreement_;
  std::string_view why_untested_ = "every output was empty or NaN";
};

}  // namespace

StatusOr<Agreement> CompareModels(const Runnable& reference, absl::Span<const Runnable> others,
                                  const ComparisonOptions& options) {
  return ModelComparison(reference, others, options).Run();
}

}  // namespace tenon::core
