#include "kernels/attention.h"

#include <cmath>

#include "kernels/gemm.h"
#include "kernels/input_checks.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// Bounds the memory for scores, and keeps them in the cache.
constexpr int64_t kQueriesAtOnce = 48;

Matrix Tokens(const Heads& x, int64_t b, int64_t head, int64_t first, int64_t count) {
  return {x.at(b, head, first), count, x.size, x.token_stride, 1};
}

}  // namespace

Heads Heads::Of(const Tensor& x) {
  const int64_t head = x.dim(2) * x.dim(3);
  return {const_cast<float*>(x.data<float>()),
          x.dim(0),
          x.dim(1),
          x.dim(2),
          x.dim(3),
          x.dim(1) * head,
          head,
          x.dim(3)};
}

Heads Heads::OfColumns(const Tensor& x, int64_t first, int64_t count, int64_t size) {
  return {const_cast<float*>(x.data<float>()) + first,
          x.dim(0),
          count,
          x.dim(1),
          size,
          x.dim(1) * x.dim(2),
          size,
          x.dim(2)};
}

void CopyTokens(const Heads& from, int64_t b, int64_t tokens, const Heads& to, int64_t offset) {
  for (int64_t head = 0; head < from.count; ++head) {
    for (int64_t i = 0; i < tokens; ++i)
      std::copy_n(from.at(b, head, i), from.size, to.at(b, head, offset + i));
  }
}

StatusOr<ScoreBias> ScoreBias::Of(const KernelContext& c, int i, const Heads& q, int64_t keys) {
  const Tensor& bias = c.input(i);
  if (!bias) return ScoreBias();
  const auto or_one = [&](int axis, int64_t size) {
    return bias.rank() > axis && bias.dim(axis) == 1 ? 1 : size;
  };
  RETURN_IF_ERROR(CheckInput(c, i, "attention_bias", DType::kFloat,
                             {or_one(0, q.batch), or_one(1, q.count), q.length, keys}));
  return ScoreBias{Heads::Of(bias)};
}

void ScoreBias::Apply(const Scores& scores) const {
  if (rows.size == 0) return;
  const float* row = rows.at(scores.b % rows.batch, scores.head % rows.count, scores.token);
  for (float& score : scores.values) score += *row++;
}

Status Attend(const Heads& q, const Heads& k, const Heads& v, float scale, const Ints& key_counts,
              absl::FunctionRef<void(const Scores&)> adjust, const Heads& y, ThreadPool& pool,
              bool zero_nans) {
  if (k.batch != q.batch || k.size != q.size || k.count < 1 || q.count % k.count != 0 ||
      v.shape() != Shape{k.batch, k.count, k.length, v.size}) {
    return Invalid("the heads of the queries, keys and values do not fit: ", ToString(q.shape()),
                   ", ", ToString(k.shape()), " and ", ToString(v.shape()));
  }
  if (q.length == 0 || v.size == 0) return OkStatus();
  if (scale == 0) scale = 1 / std::sqrt(static_cast<float>(q.size));
  const int64_t group = q.count / k.count;
  const auto attend = [&](int64_t b, int64_t shared) {
    const int64_t keys = key_counts.empty() ? k.length : key_counts[b];
    const PackedRight packed_keys(Tokens(k, b, shared, 0, keys).Transposed(),
                                  PackedRight::kBorrowed);
    const PackedRight packed_values(Tokens(v, b, shared, 0, keys), PackedRight::kBorrowed);
    const Scratch<float> scores(std::min(kQueriesAtOnce, q.length) * keys);
    for (int64_t head = shared * group; head < (shared + 1) * group; ++head) {
      for (int64_t first = 0; first < q.length; first += kQueriesAtOnce) {
        const int64_t count = std::min(kQueriesAtOnce, q.length - first);
        Multiply(Tokens(q, b, head, first, count), packed_keys,
                 {.y = scores.data(), .stride = keys, .scale = scale}, pool);
        for (int64_t i = 0; i < count && keys > 0; ++i) {
          float* row = &scores[i * keys];
          adjust({b, head, first + i, absl::MakeSpan(row, keys)});
          simd::Softmax(row, row, keys);
          // They share a divisor, so if one is NaN, all are.
          if (zero_nans && std::isnan(*row)) std::fill_n(row, keys, 0);
        }
        Multiply(Matrix::Of(scores.data(), count, keys), packed_values,
                 {y.at(b, head, first), y.token_stride}, pool);
      }
    }
  };
  const int64_t cost = (group * q.length / 8 + 1) * k.length * (q.size + v.size);
  pool.ParallelFor(k.batch * k.count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) attend(i / k.count, i % k.count);
  });
  return OkStatus();
}

Status Rotation::Apply(const Heads& x, const Ints& positions) const {
  const int64_t pairs = cos.dim(1);
  if (2 * pairs > x.size) return Invalid("a head of ", x.size, " has no ", pairs, " pairs to turn");
  const int64_t step = interleaved ? 2 : 1;
  const int64_t partner = interleaved ? 1 : pairs;
  for (int64_t i = 0; i < x.batch * x.length; ++i) {
    if (positions[i] < 0 || positions[i] >= cos.dim(0))
      return Invalid("the position ", positions[i], " is outside a table of ", cos.dim(0), " rows");
    const float* cosines = cos.data<float>() + positions[i] * pairs;
    const float* sines = sin.data<float>() + positions[i] * pairs;
    for (int64_t head = 0; head < x.count; ++head) {
      float* pair = x.at(i / x.length, head, i % x.length);
      for (int64_t j = 0; j < pairs; ++j, pair += step) {
        const float real = pair[0];
        pair[0] = real * cosines[j] - pair[partner] * sines[j];
        pair[partner] = pair[partner] * cosines[j] + real * sines[j];
      }
    }
  }
  return OkStatus();
}

}  // namespace tenon::core
