// Makes a fused product of 8-bit integers from each way of writing one:
//
//   QLinearMatMul(x, ..., w, ...)
//   Cast<to = float>(MatMulInteger(x, w))
//   MatMul(DequantizeLinear(x), DequantizeLinear(w))
//
// and the same for convolutions.
#include "graph/operators/axes.h"
#include "graph/operators/quantization.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

using In = ProductInput;

struct Quantized {
  const Value* values;
  const Value* scale;
  const Value* zero;
};

// Whether it is of 8 bits, with a float scale, and has one scale and zero point or, if `length`
// is known, that many.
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
    return Decline("no fused MatMul or Conv supports its ranks, attributes or quantization");
  }
  // The scales are combined before they meet the sums, which is how onnxruntime rounds.
  (*product)[In::kScale] =
      rewriter.Make("Div", {rewriter.Make("Mul", {node.input(1), node.input(4)}), node.input(6)});
  (*product)[In::kIntegerBias] = node.input(8);
  (*product)[In::kYZero] = node.input(7);
  return product->Replace(node, rewriter);
}

// DequantizeLinear(values, scale, zero), per tensor or per axis.
struct Dequantized {
  // Nothing if the scale or the zero point varies along another axis than `axis`.
  std::optional<Quantized> Of(const Match& match, int axis, const Rewriter& rewriter) const {
    const bool per_tensor = HasOneElement(match[scale], rewriter) &&
                            (!match[zero] || HasOneElement(match[zero], rewriter));
    const StatusOr<int> varying =
        ResolveAxis(match.node(result).op().Int("axis", 1), rewriter.fact(match[result]).rank());
    if (!per_tensor && varying.value_or(-2) != axis) return std::nullopt;
    return Quantized{match[values], match[scale], match[zero]};
  }

  Pattern values, scale;
  Pattern zero = Pattern().OrOmitted();
  Pattern result =
      Call("DequantizeLinear", {values, scale, zero}).WithInt("block_size", 0).Shared();
};

struct Formula {
  Dequantized x, w;
  Pattern dequantized = Call("", {x.result, w.result}).WithMoreInputs();
  Pattern sums = Call("MatMulInteger", {x.values, w.values, x.zero, w.zero}) |
                 Call("ConvInteger", {x.values, w.values, x.zero, w.zero});
  Pattern cast = Call("Cast", {sums});
};

Outcome LowerCast(const Node& cast, const Formula& f, Rewriter& rewriter) {
  const std::optional<Match> match = f.cast.MatchAt(cast, rewriter);
  if (!match || !IsLowerableFloat(cast, rewriter))
    return Decline("it does not cast a MatMulInteger or a ConvInteger to float");
  std::optional<FusedProduct> product =
      IntegerProductFor(match->node(f.sums), {(*match)[f.x.values], nullptr, (*match)[f.x.zero]},
                        {(*match)[f.w.values], nullptr, (*match)[f.w.zero]}, rewriter);
  return product
             ? product->Replace(cast, rewriter)
             : Decline("no fused MatMul or Conv supports its ranks, attributes or quantization");
}

Outcome LowerDequantized(const Node& node, const Formula& f, Rewriter& rewriter) {
  const std::optional<Match> match = f.dequantized.MatchAt(node, rewriter);
  if (!match || !IsLowerableFloat(node, rewriter))
    return Decline("it does not read two dequantized inputs");
  const int filter_axis = node.Is("Conv") || node.op().Flag("transB") ? 0 : 1;
  const std::optional<Quantized> x = f.x.Of(*match, -1, rewriter);
  const std::optional<Quantized> w = f.w.Of(*match, filter_axis, rewriter);
  if (!x || !w) return Decline("a scale varies along an axis that is summed over");
  // Floats would only lose precision where 32-bit sums overflow.
  constexpr int64_t kMaxTerms = INT32_MAX / (255 * 255);
  const std::optional<Shape> shape = rewriter.fact(w->values).StaticShape();
  if (!shape || shape->size() < 2 || Product(*shape) / Max((*shape)[filter_axis], 1) > kMaxTerms)
    return Decline("its sums might overflow");
  if (Product(*shape) == 0) return Decline("its sums are empty, whatever the scales");
  std::optional<FusedProduct> product = IntegerProductFor(node, *x, *w, rewriter);
  if (!product || !TakeBias(node, *product, rewriter))
    return Decline("no fused MatMul or Conv supports its ranks, attributes or quantization");
  (*product)[In::kScale] = rewriter.Make("Mul", {x->scale, w->scale});
  const Outcome outcome = product->Replace(node, rewriter);
  // Else WeightDequantization would make floats of weights that nothing reads.
  for (const Node* dead : ExclusiveCone(node)) (void)rewriter.Erase(*dead);
  return outcome;
}

Outcome Lower(const Node& node, Rewriter& rewriter) {
  static const auto& formula = *new Formula;
  if (node.Is("Cast")) return LowerCast(node, formula, rewriter);
  return node.op().type().starts_with("QLinear") ? LowerQLinear(node, rewriter)
                                                 : LowerDequantized(node, formula, rewriter);
}

}  // namespace

Transformer IntegerProductLowering() {
  return {"Makes a fused product of 8-bit integers, also where they are dequantized first",
          {"Cast", "Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"},
          Lower};
}

}  // namespace tenon::core
