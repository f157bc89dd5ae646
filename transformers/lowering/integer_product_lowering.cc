// Makes a fused product of 8-bit integers from each way of writing one:
//
//   QLinearMatMul(x, ..., w, ...)
//   Cast<to = float>(MatMulInteger(x, w))
//   MatMul(DequantizeLinear(x), DequantizeLinear(w))
//
// and the same for convolutions.
#include "graph/formulas/axes.h"
#include "graph/formulas/quantization.h"
#include "transformers/lowering/support.h"
#include "transformers/passes/support/nodes.h"
#include "transformers/passes/support/pruning.h"

namespace tenon::core {
namespace {

using In = ProductInput;

struct Quantized {
  const Value* values;
  const Value* scale;
  const Value* zero;
};

// Whether it is of 8 bits, with a float scale, and has one grid or, if `length` is known, that
// many.
bool Fits(const Quantized& q, const Dim& length, const Rewriter& rewriter) {
  const auto fits = [&](const Value* parameter) {
    if (!parameter) return true;
    const Fact& fact = rewriter.fact(parameter);
    return fact.rank() <= 1 && (HasOneElement(parameter, rewriter) ||
                                (fact.rank() == 1 && SurelyEqual(fact.shape->front(), length)));
  };
  const DType dtype = rewriter.fact(q.values).dtype;
  return (dtype == DType::kInt8 || dtype == DType::kUint8) && fits(q.scale) && fits(q.zero) &&
         (!q.scale || rewriter.fact(q.scale).dtype == DType::kFloat);
}

std::optional<FusedProduct> IntegerProductFor(const Node& node, const Quantized& x,
                                              const Quantized& w, const Rewriter& rewriter) {
  std::optional<FusedProduct> product = ProductFor(node, x.values, w.values, rewriter);
  if (!product || !IsLowerable(node, rewriter)) return std::nullopt;
  const Dims& y = *rewriter.fact(node.output(0)).shape;
  if (!Fits(x, Dim::Unknown(), rewriter) ||
      !Fits(w, product->is_convolution ? y[1] : y.back(), rewriter))
    return std::nullopt;
  (*product)[In::kXZero] = x.zero;
  (*product)[In::kWZero] = w.zero;
  return product;
}

Outcome LowerQLinear(const Node& node, Rewriter& rewriter) {
  const auto at = [&](int i) {
    return Quantized{node.input(i), node.input(i + 1), node.input(i + 2)};
  };
  std::optional<FusedProduct> product = IntegerProductFor(node, at(0), at(3), rewriter);
  if (!product || !Fits({node.output(0), node.input(6), node.input(7)}, Dim::Unknown(), rewriter)) {
    return Decline("no fused product has its form");
  }
  // The scales are combined before they meet the sums, which is how onnxruntime rounds.
  (*product)[In::kScale] =
      rewriter.Make("Div", {rewriter.Make("Mul", {node.input(1), node.input(4)}), node.input(6)});
  (*product)[In::kIntegerBias] = node.input(8);
  (*product)[In::kYZero] = node.input(7);
  return product->Replace(node, rewriter);
}

Outcome LowerCast(const Node& cast, Rewriter& rewriter) {
  const Node* node = SoleProducer(cast.input(0));
  if (!node || !(node->Is("MatMulInteger") || node->Is("ConvInteger")) ||
      !IsLowerableFloat(cast, rewriter)) {
    return Decline("it does not make floats of an integer product");
  }
  std::optional<FusedProduct> product =
      IntegerProductFor(*node, {node->input(0), nullptr, node->input(2)},
                        {node->input(1), nullptr, node->input(3)}, rewriter);
  return product ? product->Replace(cast, rewriter) : Decline("no fused product has its form");
}

// What a DequantizeLinear gives `value` from, if its grid varies along no axis but `axis`.
std::optional<Quantized> Source(const Value* value, int axis, const Rewriter& rewriter) {
  const Node* node = ProducerIf(value, "DequantizeLinear");
  if (!node || node->op().Int("block_size", 0) != 0) return std::nullopt;
  const bool is_uniform = HasOneElement(node->input(1), rewriter) &&
                          (!node->input(2) || HasOneElement(node->input(2), rewriter));
  if (!is_uniform &&
      ResolveAxis(node->op().Int("axis", 1), rewriter.fact(value).rank()).value_or(-2) != axis)
    return std::nullopt;
  return Quantized{node->input(0), node->input(1), node->input(2)};
}

Outcome LowerDequantized(const Node& node, Rewriter& rewriter) {
  const int filter_axis = node.Is("Conv") || node.op().Flag("transB") ? 0 : 1;
  const std::optional<Quantized> x = Source(node.input(0), -1, rewriter);
  const std::optional<Quantized> w = Source(node.input(1), filter_axis, rewriter);
  if (!x || !w || !IsLowerableFloat(node, rewriter))
    return Decline("it does not read two dequantized inputs");
  // Floats would only lose precision where 32-bit sums overflow.
  constexpr int64_t kMaxTerms = INT32_MAX / (255 * 255);
  const std::optional<Shape> shape = rewriter.fact(w->values).StaticShape();
  if (!shape || shape->size() < 2 || Product(*shape) / Max((*shape)[filter_axis], 1) > kMaxTerms)
    return Decline("its sums might overflow");
  std::optional<FusedProduct> product = IntegerProductFor(node, *x, *w, rewriter);
  if (!product || !TakeBias(node, *product, rewriter))
    return Decline("no fused product has its form");
  (*product)[In::kScale] = rewriter.Make("Mul", {x->scale, w->scale});
  const Outcome outcome = product->Replace(node, rewriter);
  // Else WeightDequantization would make floats of weights that nothing reads.
  for (const Node* dead : ExclusiveCone(node)) (void)rewriter.Erase(*dead);
  return outcome;
}

Outcome Lower(const Node& node, Rewriter& rewriter) {
  if (node.Is("Cast")) return LowerCast(node, rewriter);
  return node.op().type().starts_with("QLinear") ? LowerQLinear(node, rewriter)
                                                 : LowerDequantized(node, rewriter);
}

}  // namespace

Transformer IntegerProductLowering() {
  return {"IntegerProductLowering",
          "Makes a fused product of 8-bit integers, also where they are dequantized first",
          {"Cast", "Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"},
          Lower};
}

}  // namespace tenon::core
