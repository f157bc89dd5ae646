// MatMul(Softmax(Where(mask, MatMul(q, k') * scale, fill) + bias), v) -> tenon.Attention
//
// The mask, the scale and the bias are optional. The fused operator reads its operands before their
// scaling, their Transposes and the copies that share one head of keys among several of queries.
#include <cmath>

#include "graph/formulas/axes.h"
#include "graph/formulas/channels.h"
#include "transformers/lowering/support.h"
#include "transformers/passes/support/nodes.h"
#include "transformers/passes/support/parameters.h"
#include "transformers/passes/support/pruning.h"
#include "transformers/passes/support/views.h"

namespace tenon::core {
namespace {

// scale * Transpose<perm>(value), as [batch, heads, tokens, size] or [batch, tokens, size].
struct Operand {
  const Value* value;
  Ints perm;
  double scale = 1;
};

struct Parts {
  Operand q;
  Operand k;
  Operand v;
  double scale = 1;
  const Value* mask = nullptr;
  const Value* bias = nullptr;
  Attributes attributes;
};

class Matcher {
 public:
  explicit Matcher(const Rewriter& rewriter) : rewriter_(rewriter) {}

  std::optional<Parts> Match(const Node& root) {
    const int rank = rewriter_.fact(root.output(0)).rank();
    const Node* softmax = SoftmaxOf(root.input(0));
    if (!softmax || rank < 3 || rank > 4 ||
        ResolveAxis(softmax->op().Int("axis", softmax->op().opset() < 13 ? 1 : -1), rank)
                .value_or(0) != rank - 1)
      return std::nullopt;
    const Node* product = ProductOf(softmax->input(0));
    if (!product) return std::nullopt;
    const Ints straight = AllAxes(rank);
    parts_.q = {product->input(0), straight};
    parts_.k = {product->input(1), straight};
    parts_.v = {root.input(1), straight};
    std::swap(parts_.k.perm[rank - 2], parts_.k.perm[rank - 1]);
    for (Operand* operand : {&parts_.q, &parts_.k, &parts_.v}) {
      if (rewriter_.fact(operand->value).rank() != rank) return std::nullopt;
      Peel(*operand, operand != &parts_.v);
    }
    const auto agree = [&](int axis) {
      return SurelyEqual(DimOf(parts_.q, axis), DimOf(parts_.k, axis)) &&
             SurelyEqual(DimOf(parts_.k, axis), DimOf(parts_.v, axis));
    };
    if (!agree(0) ||
        (rank == 4 && !agree(1) && (DimOf(parts_.k, 1) != 1 || DimOf(parts_.v, 1) != 1)))
      return std::nullopt;
    if (rank == 4) ShareHeads();
    parts_.scale *= parts_.q.scale * parts_.k.scale;
    return std::isnormal(static_cast<float>(parts_.scale)) ? std::optional(parts_) : std::nullopt;
  }

 private:
  const Dim& DimOf(const Operand& operand, int axis) const {
    return (*rewriter_.fact(operand.value).shape)[operand.perm[axis]];
  }

  bool KeepsShape(const Node& node, int input) const {
    const Fact& before = rewriter_.fact(node.input(input));
    const Fact& after = rewriter_.fact(node.output(0));
    return before.shape && after.shape && SurelySame(*before.shape, *after.shape);
  }

  // Also through Where(IsNaN(weights), 0, weights).
  const Node* SoftmaxOf(const Value* weights) {
    const Node* where = SoleProducer(weights, "Where");
    if (!where) return SoleProducer(weights, "Softmax");
    const Node* test = SoleProducer(where->input(0), "IsNaN");
    const Node* softmax = ProducerIf(where->input(2), "Softmax");
    if (!test || !softmax || test->input(0) != where->input(2) || NumberOf(where->input(1)) != 0 ||
        !KeepsShape(*where, 2) || &softmax->graph() != &where->graph())
      return nullptr;
    for (const Use& use : where->input(2)->uses()) {
      if (&use.user() != test && &use.user() != where) return nullptr;
    }
    parts_.attributes.push_back({"zero_nans", int64_t{1}});
    return softmax;
  }

  // What `node` multiplies or divides by a number, which goes into `scale`. Null if it does not.
  const Value* Unscaled(const Node* node, double& scale) const {
    if (!node || !(node->Is("Mul") || node->Is("Div"))) return nullptr;
    const int side = node->Is("Mul") && IsScalarOperand(*node, 0, rewriter_) ? 0 : 1;
    const std::optional<double> number = NumberOf(node->input(side));
    if (!number || !IsScalarOperand(*node, side, rewriter_)) return nullptr;
    scale *= node->Is("Mul") ? *number : 1 / *number;
    return node->input(1 - side);
  }

  const Node* ProductOf(const Value* scores) {
    const Node* add = SoleProducer(scores, "Add");
    if (!add) return MaskedProductOf(scores);
    for (const int side : {0, 1}) {
      const Parts before = parts_;
      parts_.bias = add->input(1 - side);
      if (const Node* product =
              KeepsShape(*add, side) ? MaskedProductOf(add->input(side)) : nullptr)
        return product;
      parts_ = before;
    }
    return nullptr;
  }

  const Node* MaskedProductOf(const Value* scores) {
    if (const Node* where = SoleProducer(scores, "Where")) {
      const bool masked = NumberOf(where->input(1)).has_value();
      const std::optional<double> fill = NumberOf(where->input(masked ? 1 : 2));
      if (!fill || !KeepsShape(*where, masked ? 2 : 1)) return nullptr;
      parts_.mask = where->input(0);
      parts_.attributes.push_back({"masked", int64_t{masked}});
      parts_.attributes.push_back({"fill", static_cast<float>(*fill)});
      scores = where->input(masked ? 2 : 1);
    }
    while (const Value* unscaled = Unscaled(SoleProducer(scores), parts_.scale)) scores = unscaled;
    return SoleProducer(scores, "MatMul");
  }

  void Peel(Operand& operand, bool may_scale) const {
    const int rank = static_cast<int>(operand.perm.size());
    for (const Node* node = operand.value->producer();
         node && rewriter_.fact(node->output(0)).rank() == rank; node = operand.value->producer()) {
      Operand inner = operand;
      if (node->Is("Transpose")) {
        const StatusOr<Ints> perm = ResolvePermutation(node->op(), rank);
        if (!perm.ok()) return;
        for (int64_t& axis : inner.perm) axis = (*perm)[axis];
        inner.value = node->input(0);
      } else {
        inner.value = may_scale ? Unscaled(node, inner.scale) : nullptr;
      }
      if (!inner.value || rewriter_.fact(inner.value).rank() != rank) return;
      operand = inner;
    }
  }

  // x, if the operand is Reshape(Expand(x[:, :, None])) and so only repeats each head of x.
  std::optional<Operand> Unrepeated(Operand operand) const {
    const Node* merge = ProducerIf(operand.value, "Reshape");
    const Node* expand = merge ? ProducerIf(merge->input(0), "Expand") : nullptr;
    const Node* view = expand ? expand->input(0)->producer() : nullptr;
    if (!view || operand.perm[0] != 0 || operand.perm[1] != 1 || !IsView(*view, rewriter_))
      return std::nullopt;
    const auto shape_of = [&](const Value* value) {
      return rewriter_.fact(value).shape.value_or(Dims());
    };
    const Dims x = shape_of(view->input(0));
    const Dims wide = shape_of(expand->output(0));
    if (x.size() != 4 || wide.size() != 5 ||
        !SurelySame(shape_of(view->output(0)), {x[0], x[1], 1, x[2], x[3]}) ||
        !SurelySame(wide, {x[0], x[1], wide[2], x[2], x[3]}) ||
        !SurelySame(shape_of(operand.value), {x[0], x[1] * wide[2], x[2], x[3]}))
      return std::nullopt;
    operand.value = view->input(0);
    Peel(operand, false);
    return operand;
  }

  void ShareHeads() {
    const std::optional<Operand> k = Unrepeated(parts_.k);
    const std::optional<Operand> v = Unrepeated(parts_.v);
    if (!k || !v || !SurelyEqual(DimOf(*k, 1), DimOf(*v, 1))) return;
    parts_.k = *k;
    parts_.v = *v;
  }

  const Rewriter& rewriter_;
  Parts parts_;
};

Outcome Fuse(const Node& root, Rewriter& rewriter) {
  if (!IsLowerableFloat(root, rewriter)) return Decline("it is not of plain floats");
  std::optional<Parts> parts = Matcher(rewriter).Match(root);
  if (!parts) return Decline("it does not end an attention");
  // With three axes there is one head.
  const bool has_heads = parts->q.perm.size() == 4;
  const auto with_heads = [&](const Value* x) {
    if (has_heads || !x || rewriter.fact(x).rank() != 3) return x;
    return MakeWithList("Unsqueeze", x, "axes", {1}, rewriter).output(0);
  };
  const Ints swap = {0, 2, 1, 3};
  std::vector<const Value*> inputs;
  Ints tokens_first;
  for (const Operand& operand : {parts->q, parts->k, parts->v}) {
    tokens_first.push_back(operand.perm == swap ? 1 : 0);
    inputs.push_back(with_heads(
        operand.perm == swap ? operand.value : Permuted(operand.value, operand.perm, rewriter)));
  }
  inputs.push_back(with_heads(parts->mask));
  inputs.push_back(with_heads(parts->bias));
  while (!inputs.back()) inputs.pop_back();
  parts->attributes.push_back({"scale", static_cast<float>(parts->scale)});
  parts->attributes.push_back({"tokens_first", tokens_first});
  const Value* y = rewriter.Make("tenon.Attention", inputs, parts->attributes);
  y = has_heads ? Permuted(y, swap, rewriter)
                : MakeWithList("Squeeze", y, "axes", {2}, rewriter).output(0);
  return ReplaceAndPrune(root.output(0), y, rewriter);
}

}  // namespace

Transformer AttentionFusion() {
  return {"AttentionFusion",
          "Makes one operator of scaled dot-product attention, with its mask, its bias and shared "
          "heads",
          {"MatMul"},
          Fuse};
}

}  // namespace tenon::core
