// Replaces a node by its outputs' values, if inference knows them or if all its inputs are known.
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

// A result may be larger than what it is made from only up to this size.
constexpr int64_t kMaxExpandedBytes = int64_t{64} << 10;

// The values, with no tensor for one that is omitted. Nothing unless all are known.
std::optional<std::vector<Tensor>> ValuesOf(absl::Span<const Value* const> values,
                                            const Rewriter& rewriter) {
  std::vector<Tensor> tensors;
  for (const Value* value : values) {
    Tensor tensor = value ? rewriter.fact(value).AsTensor() : Tensor();
    if (value && !tensor) return std::nullopt;
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

// Nothing if a size depends on data.
std::optional<int64_t> PredictBytes(const Node& node, const Rewriter& rewriter) {
  int64_t bytes = 0;
  for (const Value* output : node.outputs()) {
    const Fact& fact = rewriter.fact(output);
    const std::optional<Shape> shape = fact.StaticShape();
    if (!shape) return std::nullopt;
    bytes += Product(*shape) * BitWidth(fact.dtype) / 8;
  }
  return bytes;
}

int64_t TotalBytes(const std::vector<Tensor>& tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.byte_size();
  return bytes;
}

bool FitsBudget(const Node& node, int64_t input_bytes, int64_t output_bytes,
                const Rewriter& rewriter) {
  int64_t freed = 0;
  for (const Value* input : node.inputs()) {
    if (input && input->is_constant() && input->has_one_use())
      freed += input->tensor()->byte_size();
  }
  return output_bytes <= std::max(input_bytes, kMaxExpandedBytes) &&
         output_bytes - freed <= rewriter.weight_budget();
}

Outcome ReplaceByConstants(const Node& node, std::vector<Tensor> tensors, Rewriter& rewriter) {
  std::vector<const Value*> constants;
  constants.reserve(tensors.size());
  for (Tensor& tensor : tensors) constants.push_back(rewriter.Constant(std::move(tensor)));
  return rewriter.Replace(node, constants);
}

Outcome Fold(const Node& node, Rewriter& rewriter) {
  if (node.op().type() == "DequantizeLinear") return Decline("it keeps a weight quantized");
  if (auto known = ValuesOf(node.outputs(), rewriter);
      known && TotalBytes(*known) <= kMaxExpandedBytes) {
    return ReplaceByConstants(node, *std::move(known), rewriter);
  }
  if (!node.subgraphs().empty()) return Decline("it has a subgraph");
  if (HasTrait(node.op(), Trait::kRandom)) return Decline("it is random");
  const std::optional<std::vector<Tensor>> inputs = ValuesOf(node.inputs(), rewriter);
  if (!inputs) return Decline("an input is not constant");

  const int64_t input_bytes = TotalBytes(*inputs);
  if (!FitsBudget(node, input_bytes, PredictBytes(node, rewriter).value_or(0), rewriter)) {
    return Decline("it would grow the model");
  }
  StatusOr<std::vector<Tensor>> outputs = rewriter.Evaluate(node);
  if (!outputs.ok()) return Decline("it cannot be evaluated");
  if (!FitsBudget(node, input_bytes, TotalBytes(*outputs), rewriter))
    return Decline("it would grow the model");
  return ReplaceByConstants(node, *std::move(outputs), rewriter);
}

}  // namespace

Transformer ConstantFolding() {
  return {"Replaces a node by its value, unless that would grow the model much", {}, Fold};
}

}  // namespace tenon::core
