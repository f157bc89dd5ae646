#include "runtime/conversion/precision_conversion.h"

#include <cmath>
#include <numeric>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "graph/onnx/referenced_names.h"
#include "runtime/conversion/calibration.h"
#include "runtime/conversion/retyping.h"
#include "runtime/execution/kernel_evaluator.h"
#include "transformers/checker/structure.h"

namespace tenon::core {
namespace {

constexpr double kWantedError = 1e-2;
// Short of that, more nodes are kept only for this much of a gain, and only this share of all.
constexpr double kWorthwhileGain = 2;
constexpr int kMostKept = 4;  // one in so many nodes, or bytes of weights

using NodeSet = absl::flat_hash_set<const Node*>;

// The nodes that are connected with `start` by floats, all of them in `nodes`.
std::vector<const Node*> TakeComponent(const Node& start, NodeSet& nodes,
                                       const Inference& inference) {
  std::vector<const Node*> component;
  const auto reach = [&](const Node* node) {
    if (nodes.erase(node) > 0) component.push_back(node);
  };
  reach(&start);
  for (size_t i = 0; i < component.size(); ++i) {
    const Node& node = *component[i];
    for (const Value* input : node.inputs()) {
      if (input && inference.fact(input).dtype == DType::kFloat) reach(input->producer());
    }
    for (const Value* output : node.outputs()) {
      if (inference.fact(output).dtype != DType::kFloat) continue;
      for (const Use& use : output->uses()) reach(&use.user());
    }
  }
  return component;
}

bool GainsFromHalves(const Node& node) {
  const Value* x = node.input(0);
  if (node.op().type() == "DequantizeLinear" || node.Is("ConstantOfShape")) return false;
  // Such a node may lead to arithmetic on the other side of a subgraph's boundary.
  if (node.graph().owner()) return true;
  return !OnlyMoves(node) || (x && x->is_constant() && x->tensor()->size() > kMaxContents);
}

class Conversion {
 public:
  Conversion(DType to, const Inference& inference)
      : types_{to == DType::kFloat ? DType::kFloat16 : DType::kFloat, to}, inference_(inference) {
    ForEachNode(inference.model().graph(), [&](const Node& node) {
      if (types_.Applies(node, inference)) candidates_.push_back(&node);
    });
  }

  bool is_idle() const { return candidates_.empty(); }

  // Between two Casts, nodes that only move elements would just lose precision.
  NodeSet Select(const FloatNodes& kept) const {
    NodeSet rest;
    for (const Node* node : candidates_) {
      if (!kept.contains(node)) rest.insert(node);
    }
    if (types_.to == DType::kFloat) return rest;
    NodeSet selected;
    for (const Node* node : candidates_) {
      const std::vector<const Node*> component = TakeComponent(*node, rest, inference_);
      if (absl::c_any_of(component, [](const Node* n) { return GainsFromHalves(*n); }))
        selected.insert(component.begin(), component.end());
    }
    return selected;
  }

  StatusOr<double> Try(const FloatNodes& kept, const Calibration& calibration) const {
    const NodeSet selected = Select(kept);
    const auto retype = [&](Model& model, const ModelCopy& copy) -> Status {
      ASSIGN_OR_RETURN(const auto facts, InferShapes(model, KernelEvaluator()));
      return types_.Apply(model, *facts,
                          [&](const Node& node) { return selected.contains(copy.Original(node)); });
    };
    ASSIGN_OR_RETURN(const ModelCopy copy,
                     ModelCopy::Edited(inference_, retype, HalfRounding::kAfterEveryNode));
    return calibration.MeasureError(copy);
  }

  // Keeps more nodes until the error is small enough, and gives that.
  StatusOr<double> Search(FloatNodes& kept, const Calibration& calibration) const {
    ASSIGN_OR_RETURN(const double error, Try(kept, calibration));
    Candidate best{kept, error};
    if (types_.to == DType::kFloat) return error;
    if (best.error > kWantedError) RETURN_IF_ERROR(KeepSensitive(best, calibration));
    if (best.error > kWantedError) RETURN_IF_ERROR(KeepFront(best, calibration));
    kept = std::move(best.kept);
    return best.error;
  }

  std::vector<Attempt> List(const FloatNodes& kept) const {
    std::vector<Attempt> list;
    for (const Node* node : candidates_) {
      if (kept.contains(node)) list.push_back({"", Path(*node), kept.at(node)});
    }
    return list;
  }

  Status Apply(const FloatNodes& kept, Model& model) const {
    const NodeSet selected = Select(kept);
    return types_.Apply(model, inference_,
                        [&](const Node& node) { return selected.contains(&node); });
  }

 private:
  struct Candidate {
    bool IsWorthMoreThan(const Candidate& other) const {
      return error <= kWantedError || error * kWorthwhileGain < other.error;
    }

    FloatNodes kept;
    double error = 0;
  };

  // The 1, 2, 4... nodes that magnify rounding the most.
  Status KeepSensitive(Candidate& best, const Calibration& calibration) const {
    auto ranking = calibration.RankByOwnError();
    std::erase_if(ranking, [&](const auto& entry) { return entry.first == 0; });
    Candidate more = best;
    for (size_t count = 1, done = 0; best.error > kWantedError && done < ranking.size();
         count *= 2) {
      if (std::isfinite(best.error) && count > std::max<size_t>(ranking.size() / kMostKept, 8))
        break;
      for (; done < std::min(count, ranking.size()); ++done) {
        const auto [error, node] = ranking[done];
        more.kept.try_emplace(node,
                              absl::StrFormat("rounding its inputs changes it by %.1e", error));
        KeepSources(*node, more.kept);
      }
      ASSIGN_OR_RETURN(more.error, Try(more.kept, calibration));
      if (more.IsWorthMoreThan(best)) best = more;
    }
    return OkStatus();
  }

  // A front end, such as a spectrogram's, may make small errors that only later nodes magnify.
  Status KeepFront(Candidate& best, const Calibration& calibration) const {
    std::vector<int64_t> weights = {0};  // of the nodes before each
    for (const Node* node : candidates_) {
      weights.push_back(weights.back());
      for (const Value* input : node->inputs())
        weights.back() += input && input->is_constant() ? input->tensor()->byte_size() : 0;
    }
    const Candidate base = best;
    const auto keep = [&](size_t count) -> StatusOr<Candidate> {
      Candidate front = base;
      for (const Node* node : absl::MakeSpan(candidates_).first(count))
        front.kept.try_emplace(node, "later nodes would magnify its rounding");
      ASSIGN_OR_RETURN(front.error, Try(front.kept, calibration));
      return front;
    };
    size_t enough = std::min<size_t>(
        absl::c_upper_bound(weights, weights.back() / kMostKept) - weights.begin() - 1,
        candidates_.size() - candidates_.size() / kMostKept);
    ASSIGN_OR_RETURN(const Candidate most, keep(enough));
    if (!most.IsWorthMoreThan(base)) return OkStatus();
    best = most;
    const double wanted = most.error <= kWantedError ? kWantedError : most.error * 1.1;
    for (size_t too_few = 0; enough - too_few > 1;) {
      const size_t count = std::midpoint(too_few, enough);
      ASSIGN_OR_RETURN(Candidate front, keep(count));
      (front.error <= wanted ? enough : too_few) = count;
      if (front.error <= wanted) best = std::move(front);
    }
    return OkStatus();
  }

  void KeepSources(const Node& reader, FloatNodes& kept) const {
    for (std::vector<const Node*> waiting = {&reader}; !waiting.empty();) {
      const Node& node = *waiting.back();
      waiting.pop_back();
      for (const Value* input : node.inputs()) {
        const Node* source = input ? input->producer() : nullptr;
        if (!source || inference_.fact(input).dtype != DType::kFloat) continue;
        const bool is_new =
            kept.try_emplace(source, absl::StrCat("it feeds ", Path(reader))).second;
        if (is_new && OnlyMoves(*source)) waiting.push_back(source);
      }
    }
  }

  const Retyping types_;
  const Inference& inference_;
  std::vector<const Node*> candidates_;
};

}  // namespace

StatusOr<PrecisionOutcome> ConvertPrecision(DType to, const Analysis& analysis,
                                            const PipelineOptions& options, Warn warn) {
  Inference& inference = *analysis.inference;
  const Conversion conversion(to, inference);
  if (conversion.is_idle()) return PrecisionOutcome{.error = 0};
  if (!ReferencedNames(*analysis.model).empty())
    return Unsupported("its training_info or quantization annotations cannot be converted");
  PrecisionOutcome outcome;
  FloatNodes kept = to == DType::kFloat16 ? FindFloatNodes(inference) : FloatNodes();
  const StatusOr<Calibration> calibration = Calibration::Run(inference, options.inputs);
  if (calibration.ok()) {
    if (to == DType::kFloat16)
      kept.insert(calibration->out_of_range().begin(), calibration->out_of_range().end());
    ASSIGN_OR_RETURN(outcome.error, conversion.Search(kept, *calibration));
    if (to == DType::kFloat16 && std::isinf(*outcome.error))
      return Invalid("in float16 the model overflows or fails, whichever nodes stay float");
    if (*outcome.error > kWantedError)
      warn(absl::StrFormat("in %v, an output changes by %.1f%% of its largest element", to,
                           100 * *outcome.error));
  } else if (!options.inputs.empty() && !absl::IsUnimplemented(calibration.status())) {
    return calibration.status();
  } else if (to == DType::kFloat16) {
    warn(absl::StrCat("the model could not be run, so it may overflow in float16: ",
                      calibration.status().message()));
  }
  outcome.kept = conversion.List(kept);
  RETURN_IF_ERROR(conversion.Apply(kept, *analysis.model));
  RETURN_IF_ERROR(CheckStructure(*analysis.model));
  inference.Restart();
  RETURN_IF_ERROR(inference.FirstError());
  return outcome;
}

}  // namespace tenon::core
