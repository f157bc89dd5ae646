#include "runtime/execution/half_precision.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graph/ir/editor.h"
#include "inference/facts/apply_rule.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

bool IsCast(const Node& node) { return node.Is("Cast") || node.Is("CastLike"); }
bool ReadsSizes(const Node& node) { return node.Is("Shape") || node.Is("Size"); }

bool Moves(const Node& node) {
  const Kernel* kernel = FindKernel(node.op());
  return kernel && (kernel->access == Kernel::kMoves || kernel->access == Kernel::kViews);
}

// Whether the node would mean something else with floats, or is not tenon's to change.
bool KeepsHalves(const Node& node) {
  return IsCast(node) || node.Is("BitCast") || node.Is("IsInf") || node.Is("QuantizeLinear") ||
         node.op().definition() || (!node.subgraphs().empty() && !node.callee());
}

// Nodes stay where they are and get float inputs, so their outputs become floats: *promoted*.
class Promoter {
 public:
  Promoter(Model& model, const Inference& inference)
      : inference_(inference), editor_(model, Editor::Journal::kOff) {}

  bool Run() {
    Visit(editor_.model().graph());
    return changed_;
  }

 private:
  bool IsHalf(const Value* value) const {
    if (!value) return false;
    const Fact& fact = inference_.fact(value);
    return fact.is_tensor() && fact.presence == Presence::kNotOptional &&
           fact.dtype == DType::kFloat16;
  }

  void Visit(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      if (node.callee()) {
        VisitCall(node);
        continue;
      }
      if (IsCast(node)) {
        VisitCast(node);
      } else if (Promotes(node)) {
        ConvertInputs(node, DType::kFloat);
        for (const Value* output : node.outputs()) {
          if (IsHalf(output)) promoted_.insert(output);
        }
      } else {
        ConvertInputs(node, DType::kFloat16);
      }
      for (const Graph* subgraph : node.subgraphs()) Visit(*subgraph);
    }
    if (!graph.is_callee()) ConvertInputs(graph.return_node(), DType::kFloat16);
  }

  // onnxruntime inlines a function, so floats pass into it and out of it.
  void VisitCall(const Node& call) {
    const Graph& body = *call.callee();
    for (const Value* parameter : body.inputs()) {
      if (promoted_.contains(call.input(parameter->index()))) promoted_.insert(parameter);
    }
    Visit(body);
    for (int i = 0; i < std::min(body.num_results(), call.num_outputs()); ++i) {
      if (promoted_.contains(body.result(i))) promoted_.insert(call.output(i));
    }
  }

  // A Cast reads a promoted value as it is. onnxruntime drops one to float16 that only gives such a
  // value its own type back, or that only feeds arithmetic.
  void VisitCast(const Node& cast) {
    if (cast.input(1) && promoted_.contains(cast.input(1)))
      editor_.SetInput(cast, 1, Converted(cast.input(1), DType::kFloat16, cast));
    const Value* x = cast.input(0);
    const Value* y = cast.output(0);
    if (const auto found = widened_.find(x); found != widened_.end()) x = found->second;
    if (!promoted_.contains(x)) {
      if (const auto found = unrounded_.find(x); found != unrounded_.end()) x = found->second;
      if (IsHalf(y) && OnlyFeedsArithmetic(*y)) unrounded_[y] = x;
      return;
    }
    if (inference_.fact(y).dtype == DType::kFloat) widened_[y] = x;
    while (IsHalf(y) && y->is_used()) {
      const Use& use = *y->uses().begin();
      editor_.SetInput(use.user(), use.index(), x);
    }
  }

  // It looks through further Casts to float16, of which exporters write chains.
  bool OnlyFeedsArithmetic(const Value& value, int depth = 0) const {
    constexpr int kMaxCasts = 8;
    for (const Use& use : value.uses()) {
      const Node& reader = use.user();
      if (reader.Is("Cast") && IsHalf(reader.output(0)) && depth < kMaxCasts &&
          OnlyFeedsArithmetic(*reader.output(0), depth + 1))
        continue;
      if (!reader.is_return() && !ReadsSizes(reader) && (Moves(reader) || KeepsHalves(reader)))
        return false;
    }
    return true;
  }

  bool Promotes(const Node& node) const {
    const std::vector<const Value*> inputs = node.inputs();
    const auto needs_float = [&](const Value* input) {
      // Moving float16s, as in an embedding, loses nothing. onnxruntime has a float16 Attention, to
      // which the lowest float16 in a mask hides a key.
      return Moves(node) || ReadsSizes(node) || node.Is("Attention") ? promoted_.contains(input)
                                                                     : IsHalf(input);
    };
    return !KeepsHalves(node) && absl::c_any_of(inputs, needs_float) && TakesFloats(node);
  }

  // Whether floats in place of its float16 inputs do just the same to its outputs.
  bool TakesFloats(const Node& node) const {
    std::vector<Fact> facts(node.num_inputs());
    Operands::Inputs inputs;
    for (int i = 0; i < node.num_inputs(); ++i) {
      const Value* input = node.input(i);
      if (IsHalf(input)) facts[i] = Fact::OfTensor(DType::kFloat, inference_.fact(input).shape);
      inputs.push_back(IsHalf(input) ? &facts[i] : input ? &inference_.fact(input) : nullptr);
    }
    RuleContext c(Operands(node.op(), inputs), node.num_outputs());
    if (!InferTypes(c).ok() || !ApplyRule(c, inference_.evaluator()).ok()) return false;
    return absl::c_all_of(node.outputs(), [&](const Value* output) {
      return output->is_omitted() ||
             c.output(output->index()).dtype ==
                 (IsHalf(output) ? DType::kFloat : inference_.fact(output).dtype);
    });
  }

  void ConvertInputs(const Node& node, DType to) {
    for (int i = 0; i < node.num_inputs(); ++i) {
      const Value* input = node.input(i);
      const bool differs =
          promoted_.contains(input) ? to == DType::kFloat16 : IsHalf(input) && to == DType::kFloat;
      if (differs) editor_.SetInput(node, i, Converted(input, to, node));
    }
  }

  const Value* Converted(const Value* value, DType to, const Node& reader) {
    const Value*& converted = casts_[{value, &reader.graph()}];
    if (converted) return converted;
    const Op cast("", "Cast", editor_.model().opset(), {{"to", static_cast<int64_t>(to)}});
    const auto source = unrounded_.find(value);
    converted =
        editor_.AddNode(cast, {source == unrounded_.end() ? value : source->second}, 1, reader)
            .output(0);
    editor_.SetName(*converted, absl::StrCat(value->name(), "_", to));
    changed_ = true;
    return converted;
  }

  const Inference& inference_;
  Editor editor_;
  absl::flat_hash_set<const Value*> promoted_;
  // From the model's own Cast to float back to the promoted value that it reads.
  absl::flat_hash_map<const Value*, const Value*> widened_;
  // From a Cast to float16 whose readers skip it back to its input.
  absl::flat_hash_map<const Value*, const Value*> unrounded_;
  absl::flat_hash_map<std::pair<const Value*, const Graph*>, const Value*> casts_;
  bool changed_ = false;
};

}  // namespace

bool PromoteHalfPrecision(Model& model, const Inference& inference) {
  return Promoter(model, inference).Run();
}

}  // namespace tenon::core
