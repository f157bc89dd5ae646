// Scaled dot-product attention over floats, for all the operators that are built on it.
#pragma once

#include "absl/functional/function_ref.h"
#include "kernels/kernel.h"

namespace tenon::core {

// A view of floats as [batch, count, length, size]: a vector for each head of each token.
struct Heads {
  // Of a tensor of that shape.
  static Heads Of(const Tensor& x);
  // Of the columns [first, first + count * size) of a tensor [batch, length, columns].
  static Heads OfColumns(const Tensor& x, int64_t first, int64_t count, int64_t size);

  // With the heads and the tokens in each other's place.
  Heads Swapped() const {
    return {data, batch, length, count, size, batch_stride, token_stride, head_stride};
  }
  Shape shape() const { return {batch, count, length, size}; }
  float* at(int64_t b, int64_t head, int64_t token) const {
    return data + b * batch_stride + head * head_stride + token * token_stride;
  }

  float* data = nullptr;
  int64_t batch = 0;
  int64_t count = 0;
  int64_t length = 0;
  int64_t size = 0;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t token_stride = 0;
};

// Copies the first `tokens` of batch entry `b`, to begin at token `offset` of `to`.
void CopyTokens(const Heads& from, int64_t b, int64_t tokens, const Heads& to, int64_t offset);

// One query's scaled scores against the keys, before the softmax.
struct Scores {
  int64_t b;
  int64_t head;
  int64_t token;
  absl::Span<float> values;
};

// An optional input [batch or 1, heads or 1, queries, keys] that is added to the scores.
struct ScoreBias {
  static StatusOr<ScoreBias> Of(const KernelContext& c, int i, const Heads& q, int64_t keys);
  void Apply(const Scores& scores) const;

  Heads rows;
};

// y = softmax(adjust(scale * q * k')) * v, where consecutive heads of `q` share a head of `k` and
// `v`. A scale of 0 stands for 1 / sqrt(size). `key_counts` says how many keys each batch entry
// uses, or is empty for all. With `zero_nans`, a row of weights that are NaN counts as 0. Fails if
// `k` and `v` do not fit `q`.
Status Attend(const Heads& q, const Heads& k, const Heads& v, float scale, const Ints& key_counts,
              absl::FunctionRef<void(const Scores&)> adjust, const Heads& y, ThreadPool& pool,
              bool zero_nans = false);

// Rotary position embedding: turns pairs of the leading elements of each vector.
struct Rotation {
  // In place. `positions` has a row of the tables for each token of each batch entry.
  Status Apply(const Heads& x, const Ints& positions) const;

  Tensor cos;  // [positions, pairs]
  Tensor sin;
  bool interleaved;  // whether a pair is two neighbours, or one element of each half
};

}  // namespace tenon::core
