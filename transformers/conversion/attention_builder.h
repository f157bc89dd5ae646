// Scaled dot-product attention, in MatMul and Softmax.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// [batch, length, heads * size] to [batch, length, heads, size], and back.
const Value* SplitTokens(const Value* x, int64_t heads, Builder& b);
const Value* MergeTokens(const Value* x, Builder& b);
// The same with [batch, heads, length, size].
const Value* SplitHeads(const Value* x, int64_t heads, Builder& b);
const Value* MergeHeads(const Value* x, Builder& b);

// What onnxruntime masks a key with, in the type of the queries.
const Value* LowestScore(const Value* q, Builder& b);

struct AttentionFormula {
  StatusOr<const Value*> Make(Builder& b) const;

  // Split into heads. Several of the queries' may share one of the keys' and the values'.
  const Value* q;
  const Value* k;
  const Value* v;
  float scale = 0;  // 0 for the default
  float cap = 0;

  // These may be null, and broadcast to the scores.
  const Value* bias = nullptr;
  const Value* visible = nullptr;
  const Value* sink = nullptr;  // one more score, whose weight goes to no value

  // Whether a query may see no key at all. Its result is then 0.
  bool may_hide_all = false;
};

// Whether each query sees each key, if `past` keys come before the first query. That may be null.
// As in onnxruntime, a single query that follows a past sees every key.
const Value* CausalMask(const AttentionFormula& formula, const Value* past, Builder& b);

}  // namespace tenon::core
