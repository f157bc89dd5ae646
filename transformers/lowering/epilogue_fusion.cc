// Takes the node after a fused product into it, where its formula still has room:
//
//   Quantize(Relu(Linear(x, w) * scale + bias + residual) * gate)
//     -> Linear<Clip>(x, w, bias, residual, ...)
#include "graph/operators/traits.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

using In = ProductInput;

std::optional<Activation> ActivationOf(const Node& node, const Rewriter& rewriter) {
  const Op& op = node.op();
  if (const std::optional<Interval> interval = IntervalOf(node, rewriter)) {
    return Activation{Activation::kClip, static_cast<float>(interval->low),
                      static_cast<float>(interval->high)};
  }
  if (const auto plain = op.schema() ? Activation::OfOperator(op) : std::nullopt)
    return plain->is_vectorized() ? plain : std::nullopt;
  const StatusOr<Activation> fused = Activation::OfAttributes(op);
  return node.Is("tenon.Activation") && fused.ok() ? std::optional(*fused) : std::nullopt;
}

// These change `product` to do the work of `node` too. If they give false, they have made nothing.

bool TakeQuantization(const Node& node, FusedProduct& product, const Rewriter& rewriter) {
  const Value* scale = node.input(1);
  const Value* zero = node.input(2);
  if (!HasOneElement(scale, rewriter) || !HasOneElement(zero, rewriter) ||
      node.op().Int("precision", 0) != 0)
    return false;
  const DType dtype = rewriter.fact(zero).dtype;
  if (rewriter.fact(scale).dtype != DType::kFloat ||
      (dtype != DType::kInt8 && dtype != DType::kUint8))
    return false;
  product[In::kYScale] = scale;
  product[In::kYZero] = zero;
  return true;
}

bool HasShapeOf(const Value* value, const Value* other, const Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.fact(value).shape;
  const std::optional<Dims>& wanted = rewriter.fact(other).shape;
  return shape && wanted && SurelySame(*shape, *wanted);
}

bool TakeOperand(const Node& node, const Value* operand, const Dims& y, FusedProduct& product,
                 Rewriter& rewriter) {
  const auto as_row = [&](bool or_scalar) {
    return AsRowParameter(operand, y.back(), static_cast<int>(y.size()), or_scalar, rewriter);
  };
  if (node.Is("Mul")) {
    if (product[In::kScale] || product[In::kBias] || product[In::kResidual]) return false;
    product[In::kScale] = as_row(true);
    return product[In::kScale] != nullptr;
  }
  if (product[In::kResidual]) return false;
  if (!product[In::kBias]) {
    product[In::kBias] = as_row(false);
    if (product[In::kBias]) return true;
  }
  const std::optional<Dims>& shape = rewriter.fact(operand).shape;
  product[In::kResidual] = operand;
  return shape && SurelySame(*shape, y);
}

bool Take(const Node& node, int side, FusedProduct& product, Rewriter& rewriter) {
  const Node& producer = *node.input(side)->producer();
  if (product[In::kYZero]) return false;
  if (node.Is("QuantizeLinear")) return TakeQuantization(node, product, rewriter);
  if (product[In::kGate]) return false;
  if (producer.op().Has("activation")) {
    product[In::kGate] = node.input(1 - side);
    return node.Is("Mul") && HasShapeOf(product[In::kGate], producer.output(0), rewriter);
  }
  if (node.Is("Add") || node.Is("Mul")) {
    // A kernel may start its sums from the bias, and multiplies and adds with one rounding.
    if (node.Is("Add") &&
        (IsRoundingAddend(node.input(1 - side)) || RoundingMatters(node.output(0), rewriter)))
      return false;
    const std::optional<Dims> y = rewriter.fact(producer.output(0)).shape;
    return y && !y->empty() && TakeOperand(node, node.input(1 - side), *y, product, rewriter);
  }
  const std::optional<Activation> activation = ActivationOf(node, rewriter);
  if (activation) activation->AddTo(product.attributes);
  return activation.has_value();
}

Outcome Fuse(const Node& node, Rewriter& rewriter) {
  for (int side = 0; side < (node.Is("Add") || node.Is("Mul") ? 2 : 1); ++side) {
    const Node* producer = SoleProducer(node.input(side));
    if (!producer || !(producer->Is("tenon.Linear") || producer->Is("tenon.Conv")) ||
        !IsLowerable(node, rewriter))
      continue;
    FusedProduct product = FusedProduct::Of(*producer);
    if (Take(node, side, product, rewriter))
      return ReplaceAndPrune(node.output(0), product.Make(rewriter), rewriter);
  }
  return Decline("it does not follow a fused MatMul or Conv whose epilogue can take it");
}

}  // namespace

Transformer EpilogueFusion() {
  return {
      "Takes a scale, a bias, a residual, an activation, a gate and a QuantizeLinear into the "
      "product before them",
      {"Add", "Clip", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mul", "QuantizeLinear",
       "Relu", "Sigmoid", "Swish", "Tanh", "tenon.Activation"},
      Fuse};
}

}  // namespace tenon::core
