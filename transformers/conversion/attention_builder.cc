#include "transformers/conversion/attention_builder.h"

namespace tenon::core {
namespace {

constexpr double kRounding = 1e-6;
constexpr int64_t kSwapHeadsAndTokens[] = {0, 2, 1, 3};

StatusOr<const Value*> RepeatHeads(const Value* x, const Value* q, Builder& b) {
  if (b.fact(x).rank() == 4 && b.fact(q).rank() == 4 &&
      SurelyEqual(b.fact(b.Size(x, 1)).Scalar(), b.fact(b.Size(q, 1)).Scalar()))
    return x;
  ASSIGN_OR_RETURN(const int64_t heads, b.DimOf(q, 1));
  ASSIGN_OR_RETURN(const int64_t shared, b.DimOf(x, 1));
  Ints sources(heads);
  for (int64_t head = 0; head < heads; ++head) sources[head] = head * shared / heads;
  return b("Gather", {x, b.List(sources)}, "axis", 1);
}

// It keeps the batch and the length. A -1 could not be worked out if one of them were 0.
const Value* WithLastDims(const Value* x, const Value* dims, Builder& b) {
  return b("Reshape", {x, b.Concat({b.Slice(b("Shape", {x}), 0, 0, 2), dims}, 0)}, "allowzero", 1);
}

}  // namespace

const Value* SplitTokens(const Value* x, int64_t heads, Builder& b) {
  heads = std::max<int64_t>(heads, 1);
  if (const int64_t size = b.DimOf(x, 2).value_or(0) / heads; size > 0)
    return b.Reshape(x, {0, 0, heads, size});
  const Value* size = b("Div", {b.Size(x, 2), b.List({heads})});
  return WithLastDims(x, b.Concat({b.List({heads}), size}, 0), b);
}

const Value* MergeTokens(const Value* x, Builder& b) {
  if (const int64_t hidden = b.DimOf(x, 2).value_or(0) * b.DimOf(x, 3).value_or(0); hidden > 0)
    return b.Reshape(x, {0, 0, hidden});
  return WithLastDims(x, b.Unsqueeze(b("Mul", {b.Size(x, 2), b.Size(x, 3)}), {0}), b);
}

const Value* SplitHeads(const Value* x, int64_t heads, Builder& b) {
  return b.Transpose(SplitTokens(x, heads, b), kSwapHeadsAndTokens);
}

const Value* MergeHeads(const Value* x, Builder& b) {
  return MergeTokens(b.Transpose(x, kSwapHeadsAndTokens), b);
}

const Value* LowestScore(const Value* q, Builder& b) {
  return b.Like(b.dtype(q) == DType::kFloat16 ? -65504 : std::numeric_limits<float>::lowest(), q);
}

StatusOr<const Value*> AttentionFormula::Make(Builder& b) const {
  ASSIGN_OR_RETURN(const Value* keys, RepeatHeads(k, q, b));
  ASSIGN_OR_RETURN(const Value* values, RepeatHeads(v, q, b));
  const Value* scores = b("MatMul", {q, b.Transpose(keys, {0, 1, 3, 2})});
  if (scale == 0) {
    scores =
        b("Div", {scores, b.Cast(b("Sqrt", {b.Cast(b.Size(q, 3), DType::kFloat)}), b.dtype(q))});
  } else {
    scores = b.Times(scores, scale);
  }
  // A NaN or an infinity in a hidden key reaches the result of a product, though its weight is 0.
  if (visible || bias) b.rewriter().DeclareTolerance(kRounding);
  if (cap > 0) scores = b.Times(b("Tanh", {b("Div", {scores, b.Like(cap, q)})}), cap);
  const Value* hidden = b.Like(-std::numeric_limits<double>::infinity(), q);
  const Value* mask = visible ? b("Where", {visible, bias ? bias : b.Like(0, q), hidden}) : bias;
  scores = b.Plus(scores, mask);
  const Value* y = b("MatMul", {b.Cast(b("Softmax", {scores}), b.dtype(v)), values});
  if (sink) {
    const Value* total = b("ReduceLogSumExp", {scores, b.List({-1})});
    y = b("Mul", {y, b("Sigmoid", {b("Sub", {total, sink})})});
  }
  if (!may_hide_all || !mask || b.fact(mask).rank() == 0) return y;
  const Value* sees_any = b("Greater", {b("ReduceMax", {mask, b.List({-1})}), LowestScore(q, b)});
  return b("Where", {sees_any, y, b.Like(0, y)});
}

const Value* CausalMask(const AttentionFormula& formula, const Value* past, Builder& b) {
  const Value* queries = b.Size(formula.q, 2);
  const Value* keys = b.Size(formula.k, 2);
  if (past) {
    const Value* is_step =
        b("And", {b("Equal", {queries, b.Int(1)}), b("Greater", {past, b.Int(0)})});
    past = b("Where", {is_step, keys, past});
  }
  const Value* last = b.Plus(b.Unsqueeze(b.Iota(queries), {1}), past);
  return b("Not", {b("Greater", {b.Iota(keys), last})});
}

}  // namespace tenon::core
