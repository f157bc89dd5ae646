// MatMul(Softmax(Where(mask, MatMul(q, k') * scale, fill) + bias), v) -> tenon.Attention
//
// The mask, the scale and the bias are optional. The fused operator reads its operands before their
// scaling, their Transposes and the copies that share one head of keys among several of queries.
#include <cmath>

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

bool IsOverLastAxis(const Value* softmax, const Rewriter& rewriter) {
  const int rank = rewriter.fact(softmax).rank();
  const Op* op = softmax->producer() ? &softmax->producer()->op() : nullptr;
  return op && rank > 0 &&
         ResolveAxis(op->Int("axis", op->opset() < 13 ? 1 : -1), rank).value_or(-1) == rank - 1;
}

bool IsViewResult(const Value* value, const Rewriter& rewriter) {
  return value->producer() && IsView(*value->producer(), rewriter);
}

// x * number or x / number
struct Scaling {
  explicit Scaling(const Pattern& x)
      : result(Call("Mul", {x, factor}) | Call("Div", {x, divisor})) {}
  double Of(const Match& match) const {
    return NumberOf(match[factor]).value_or(1) / NumberOf(match[divisor]).value_or(1);
  }

  Pattern factor = AnyNumber();
  Pattern divisor = AnyNumber();
  Pattern result;
};

struct Formula {
  Pattern q, k, v, mask, bias;
  Pattern fill = AnyNumber();
  Pattern product = Call("MatMul", {q, k});
  Scaling first{product};
  Scaling second{first.result};
  Pattern scaled = second.result | first.result | product;
  Pattern fills_true = Call("Where", {mask, fill, scaled});
  Pattern masked = fills_true | Call("Where", {mask, scaled, fill}) | scaled;
  Pattern softmax = Call("Softmax", {(masked + bias) | masked}).If(IsOverLastAxis);
  Pattern zero_nans = Call("Where", {Call("IsNaN", {softmax}), 0, softmax});
  Pattern weights = zero_nans | softmax;
  Pattern attention = Call("MatMul", {weights, v});

  // Of an operand.
  Pattern x;
  Scaling scaling{x};
  Pattern unsqueezed = Call("", {x}).WithMoreInputs().If(IsViewResult).Shared();
  Pattern expanded = Call("Expand", {unsqueezed, Pattern()}).Shared();
  Pattern repeated = Call("Reshape", {expanded, Pattern()});
};

const Formula& TheFormula() {
  static const auto& formula = *new Formula;
  return formula;
}

// scale * Transpose<perm>(value), as [batch, heads, tokens, size] or [batch, tokens, size].
struct Operand {
  const Dim& dim(int axis, const Rewriter& rewriter) const {
    return (*rewriter.fact(value).shape)[perm[axis]];
  }

  const Value* value;
  Ints perm;
  double scale = 1;
};

// The same operand, in terms of what comes before its Transposes and, if it `may_scale`, factors.
Operand Peeled(Operand operand, bool may_scale, const Rewriter& rewriter) {
  const Formula& f = TheFormula();
  const int rank = static_cast<int>(operand.perm.size());
  while (const Node* node = operand.value->producer()) {
    Operand inner = operand;
    if (node->Is("Transpose")) {
      const StatusOr<Ints> perm = ResolvePermutation(node->op(), rank);
      if (!perm.ok()) break;
      for (int64_t& axis : inner.perm) axis = (*perm)[axis];
      inner.value = node->input(0);
    } else {
      const std::optional<Match> match = f.scaling.result.MatchAt(*node, rewriter);
      if (!may_scale || !match) break;
      inner = {(*match)[f.x], operand.perm, operand.scale * f.scaling.Of(*match)};
    }
    if (rewriter.fact(inner.value).rank() != rank) break;
    operand = inner;
  }
  return operand;
}

// x, if the operand is Reshape(Expand(x[:, :, None])) and so only repeats each head of x.
std::optional<Operand> Unrepeated(const Operand& operand, const Rewriter& rewriter) {
  const Formula& f = TheFormula();
  if (!operand.value->producer() || operand.perm[0] != 0 || operand.perm[1] != 1)
    return std::nullopt;
  const std::optional<Match> match = f.repeated.MatchAt(*operand.value->producer(), rewriter);
  if (!match) return std::nullopt;
  const auto shape_of = [&](const Pattern& part) {
    return rewriter.fact((*match)[part]).shape.value_or(Dims());
  };
  const Dims x = shape_of(f.x);
  const Dims wide = shape_of(f.expanded);
  if (x.size() != 4 || wide.size() != 5 ||
      !SurelySame(shape_of(f.unsqueezed), {x[0], x[1], 1, x[2], x[3]}) ||
      !SurelySame(wide, {x[0], x[1], wide[2], x[2], x[3]}) ||
      !SurelySame(shape_of(f.repeated), {x[0], x[1] * wide[2], x[2], x[3]}))
    return std::nullopt;
  return Peeled({(*match)[f.x], operand.perm, operand.scale}, false, rewriter);
}

using Qkv = std::array<Operand, 3>;

// Nothing if MatMul broadcasts them in a way that the fused operator does not.
std::optional<Qkv> OperandsOf(const Match& match, const Rewriter& rewriter) {
  const Formula& f = TheFormula();
  const int rank = rewriter.fact(match[f.attention]).rank();
  if (rank < 3 || rank > 4) return std::nullopt;
  Qkv operands = {
      {{match[f.q], AllAxes(rank)}, {match[f.k], AllAxes(rank)}, {match[f.v], AllAxes(rank)}}};
  std::swap(operands[1].perm[rank - 2], operands[1].perm[rank - 1]);
  for (Operand& operand : operands) {
    if (rewriter.fact(operand.value).rank() != rank) return std::nullopt;
    operand = Peeled(operand, /*may_scale=*/&operand != &operands[2], rewriter);
  }
  const auto dims = [&](int axis) {
    return Dims{operands[0].dim(axis, rewriter), operands[1].dim(axis, rewriter),
                operands[2].dim(axis, rewriter)};
  };
  const auto agree = [](const Dims& d) {
    return SurelyEqual(d[0], d[1]) && SurelyEqual(d[1], d[2]);
  };
  if (!agree(dims(0))) return std::nullopt;
  if (rank == 3) return operands;
  if (!agree(dims(1)) && (dims(1)[1] != 1 || dims(1)[2] != 1)) return std::nullopt;
  const std::optional<Operand> k = Unrepeated(operands[1], rewriter);
  const std::optional<Operand> v = Unrepeated(operands[2], rewriter);
  if (k && v && SurelyEqual(k->dim(1, rewriter), v->dim(1, rewriter)))
    return Qkv{operands[0], *k, *v};
  return operands;
}

// Whether the mask and the bias add no axis to the scores.
bool ScoresFit(const Match& match, const Rewriter& rewriter) {
  const Formula& f = TheFormula();
  const std::optional<Dims>& before = rewriter.fact(match[f.product]).shape;
  const std::optional<Dims>& after = rewriter.fact(match[f.weights]).shape;
  return before && after && SurelySame(*before, *after);
}

Outcome Fuse(const Node& root, Rewriter& rewriter) {
  if (!IsLowerableFloat(root, rewriter))
    return Decline("its output is not a float tensor of known rank");
  const Formula& f = TheFormula();
  const std::optional<Match> found =
      f.attention.MatchAt(root, rewriter, [&](const Match& m) { return ScoresFit(m, rewriter); });
  if (!found) return Decline("it is not the last MatMul of scaled dot-product attention");
  const Match& match = *found;
  const std::optional<Qkv> qkv = OperandsOf(match, rewriter);
  if (!qkv) return Decline("its queries, keys and values may differ in their batch or their heads");
  const auto scale = static_cast<float>(f.first.Of(match) * f.second.Of(match) * (*qkv)[0].scale *
                                        (*qkv)[1].scale);
  if (!std::isnormal(scale)) return Decline("its scale does not fit a float");

  // With three axes there is one head.
  const bool has_heads = (*qkv)[0].perm.size() == 4;
  const auto with_heads = [&](const Value* x) {
    if (has_heads || !x || rewriter.fact(x).rank() != 3) return x;
    return MakeWithList("Unsqueeze", x, "axes", {1}, rewriter).output(0);
  };
  const Ints swap = {0, 2, 1, 3};
  std::vector<const Value*> inputs;
  Ints tokens_first;
  for (const Operand& operand : *qkv) {
    tokens_first.push_back(operand.perm == swap ? 1 : 0);
    inputs.push_back(with_heads(
        operand.perm == swap ? operand.value : Permuted(operand.value, operand.perm, rewriter)));
  }
  inputs.push_back(with_heads(match[f.mask]));
  inputs.push_back(with_heads(match[f.bias]));
  while (!inputs.back()) inputs.pop_back();
  Attributes attributes;
  if (match[f.zero_nans]) attributes.push_back({"zero_nans", int64_t{1}});
  if (match[f.mask]) {
    attributes.push_back({"masked", int64_t{match[f.fills_true] != nullptr}});
    attributes.push_back({"fill", static_cast<float>(*NumberOf(match[f.fill]))});
  }
  attributes.push_back({"scale", scale});
  attributes.push_back({"tokens_first", tokens_first});
  const Value* y = rewriter.Make("tenon.Attention", inputs, attributes);
  y = has_heads ? Permuted(y, swap, rewriter)
                : MakeWithList("Squeeze", y, "axes", {2}, rewriter).output(0);
  return ReplaceAndPrune(root.output(0), y, rewriter);
}

}  // namespace

Transformer AttentionFusion() {
  return {
      "Makes one operator of scaled dot-product attention, with its mask, its bias and shared "
      "heads",
      {"MatMul"},
      Fuse};
}

}  // namespace tenon::core
