// Scaled dot-product attention, for all the operators that are built on it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "kernels/base/kernel.h"

namespace tenon::core {

// A view of a tensor as [batch, count, length, size]: a vector for each head of each token.
template <class T>
struct BasicHeads {
  // Of a tensor of that shape.
  static BasicHeads Of(const Tensor& x) {
    const int64_t head = x.dim(2) * x.dim(3);
    return {const_cast<T*>(x.data<T>()),
            x.dim(0),
            x.dim(1),
            x.dim(2),
            x.dim(3),
            x.dim(1) * head,
            head,
            x.dim(3)};
  }
  // Of the columns [first, first + count * size) of a tensor [batch, length, columns].
  static BasicHeads OfColumns(const Tensor& x, int64_t first, int64_t count, int64_t size) {
    return {const_cast<T*>(x.data<T>()) + first,
            x.dim(0),
            count,
            x.dim(1),
            size,
            x.dim(1) * x.dim(2),
            size,
            x.dim(2)};
  }

  // With the heads and the tokens in each other's place.
  BasicHeads Swapped() const {
    return {data, batch, length, count, size, batch_stride, token_stride, head_stride};
  }
  // Without the first `tokens`.
  BasicHeads After(int64_t tokens) const {
    return {at(0, 0, tokens), batch,       count,       length - tokens, size,
            batch_stride,     head_stride, token_stride};
  }
  Shape shape() const { return {batch, count, length, size}; }
  T* at(int64_t b, int64_t head, int64_t token) const {
    return data + b * batch_stride + head * head_stride + token * token_stride;
  }

  T* data = nullptr;
  int64_t batch = 0;
  int64_t count = 0;
  int64_t length = 0;
  int64_t size = 0;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t token_stride = 0;
};
using Heads = BasicHeads<float>;

// Copies the first `tokens` of one head, to begin at token `offset` of `to`. The two may overlap if
// the tokens of both are adjacent.
template <class T>
void CopyTokens(const BasicHeads<T>& from, int64_t b, int64_t head, int64_t tokens,
                const BasicHeads<T>& to, int64_t offset) {
  if (tokens == 0 || from.size == 0 || from.at(b, head, 0) == to.at(b, head, offset)) return;
  const int64_t run = from.token_stride == from.size && to.token_stride == from.size ? tokens : 1;
  for (int64_t i = 0; i < tokens; i += run)
    std::memmove(to.at(b, head, offset + i), from.at(b, head, i), run * from.size * sizeof(T));
}

// A cache that grows by some tokens. Its present may start where its past does.
template <class T>
struct BasicCache {
  // Fills one head of `present` with `past`, which may be empty, and then `fresh`.
  void AppendHead(int64_t b, int64_t head) const {
    CopyTokens(past, b, head, past.length, present, 0);
    CopyTokens(fresh, b, head, fresh.length, present, past.length);
  }
  // From the last head to the first, so that none is overwritten before it has moved.
  void Append() const {
    for (int64_t i = present.size > 0 ? present.batch * present.count : 0; i-- > 0;)
      AppendHead(i / present.count, i % present.count);
  }
  // Otherwise the heads may be filled in any order.
  bool moves_in_place() const { return past.data == present.data && past.length != present.length; }

  BasicHeads<T> past;
  BasicHeads<T> fresh;
  BasicHeads<T> present;
};
using Cache = BasicCache<float>;

// One query's scaled scores against the keys.
template <class T>
struct BasicScores {
  // To this query's row of `all`, which is [batch, heads, queries, keys] or else a view of nothing.
  void CopyTo(const BasicHeads<T>& all) const {
    if (all.size > 0) std::ranges::copy(values, all.at(b, head, token));
  }

  int64_t b;
  int64_t head;
  int64_t token;
  absl::Span<T> values;
};
using Scores = BasicScores<float>;

// In place.
void Softmax(absl::Span<float> scores);
void Softmax(absl::Span<double> scores);
// The same, but for a common factor, which it gives.
float SoftmaxButForFactor(absl::Span<float> scores);
double SoftmaxButForFactor(absl::Span<double> scores);

// Squeezes the scores into (-cap, cap), if `cap` is positive.
template <class T>
void SoftCap(absl::Span<T> scores, T cap) {
  if (!(cap > 0)) return;
  for (T& score : scores) score = cap * std::tanh(score / cap);
}

// The attribute `scale` of com.microsoft's operators, where 0 stands for 1 / sqrt(head size).
float ScaleOrDefault(const Op& op, const Heads& q);

// An optional input [batch or 1, heads or 1, queries, keys] that is added to the scores.
struct ScoreBias {
  static StatusOr<ScoreBias> Of(const KernelContext& c, int i, const Heads& q, int64_t keys);
  // The first of `scores` is against the key `first_key`.
  void Apply(const Scores& scores, int64_t first_key = 0) const;

  Heads rows;
};

// How a query's scores become the weights of the values.
template <class T>
struct Weighing {
  T scale;
  // How many of the first keys a query may give any weight. The others are skipped where they can
  // be.
  absl::FunctionRef<int64_t(int64_t b, int64_t token)> keys_seen;
  // Masks a row of scores and takes the softmax. The row is never empty, and has at least the keys
  // that its query sees. Gives a factor that the weights still lack.
  absl::FunctionRef<T(const BasicScores<T>&)> weigh;
};

// y = weigh(scale * q * k') * v, where consecutive heads of `q` share a head of `k` and `v`. Fails
// if `k` and `v` do not fit `q`.
Status Attend(const Heads& q, const Heads& k, const Heads& v, const Weighing<float>& weighing,
              const Heads& y, ThreadPool& pool);
// The same, where fill(b, head) makes a head of `k` and `v` just before it is read, while that is
// in the cache. It is called once for each, on any thread, unless this fails.
Status Attend(const Heads& q, const Heads& k, const Heads& v,
              absl::FunctionRef<void(int64_t, int64_t)> fill, const Weighing<float>& weighing,
              const Heads& y, ThreadPool& pool);
Status Attend(const BasicHeads<double>& q, const BasicHeads<double>& k, const BasicHeads<double>& v,
              const Weighing<double>& weighing, const BasicHeads<double>& y, ThreadPool& pool);

// Rotary position embedding: turns pairs of the leading elements of each vector.
struct Rotation {
  // The tables are the inputs `first` and `first` + 1, and `interleaved` names an attribute.
  static StatusOr<Rotation> Of(const KernelContext& c, int first, std::string_view interleaved);

  // In place. `positions` has a row of the tables for each token of each batch entry.
  Status Apply(const Heads& x, const Ints& positions) const;

  Tensor cos;  // [positions, pairs]
  Tensor sin;
  bool interleaved;  // whether a pair is two neighbours, or one element of each half
};

// The positions of the tokens of `x`, where each batch entry counts up from `first`.
Ints CountingFrom(int64_t first, const Heads& x);

}  // namespace tenon::core
