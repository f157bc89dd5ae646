#include "kernels/product/attention.h"

#include <numeric>

#include "kernels/base/input_checks.h"
#include "kernels/product/gemm.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// Bounds the memory for scores, and keeps them in the cache.
constexpr int64_t kQueriesAtOnce = 48;

Matrix Tokens(const Heads& x, int64_t b, int64_t head, int64_t first, int64_t count) {
  return {x.at(b, head, first), count, x.size, x.token_stride, 1};
}

template <class T>
Status CheckFit(const BasicHeads<T>& q, const BasicHeads<T>& k, const BasicHeads<T>& v) {
  if (k.batch == q.batch && k.size == q.size && k.count > 0 && q.count % k.count == 0 &&
      v.shape() == Shape{k.batch, k.count, k.length, v.size}) {
    return OkStatus();
  }
  return Invalid("the heads of the queries, keys and values do not fit: ", ToString(q.shape()),
                 ", ", ToString(k.shape()), " and ", ToString(v.shape()));
}

}  // namespace

void Softmax(absl::Span<float> scores) {
  if (!scores.empty()) simd::Softmax(scores.data(), scores.data(), std::ssize(scores));
}

void Softmax(absl::Span<double> scores) {
  if (scores.empty()) return;
  const double peak = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - peak);
  for (double& score : scores) score /= total;
}

float ScaleOrDefault(const Op& op, const Heads& q) {
  const float scale = op.Float("scale", 0);
  return scale == 0 ? 1 / std::sqrt(static_cast<float>(q.size)) : scale;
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

void ScoreBias::Apply(const Scores& scores, int64_t first_key) const {
  if (rows.size == 0) return;
  const float* row =
      rows.at(scores.b % rows.batch, scores.head % rows.count, scores.token) + first_key;
  for (float& score : scores.values) score += *row++;
}

Status Attend(const Heads& q, const Heads& k, const Heads& v, float scale, const Ints& key_counts,
              absl::FunctionRef<void(const Scores&)> weigh, const Heads& y, ThreadPool& pool) {
  RETURN_IF_ERROR(CheckFit(q, k, v));
  if (q.length == 0 || (k.length == 0 && v.size == 0)) return OkStatus();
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
        for (int64_t i = 0; i < count && keys > 0; ++i)
          weigh({b, head, first + i, absl::MakeSpan(&scores[i * keys], keys)});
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

Status Attend(const BasicHeads<double>& q, const BasicHeads<double>& k, const BasicHeads<double>& v,
              double scale, const Ints& key_counts,
              absl::FunctionRef<void(const BasicScores<double>&)> weigh,
              const BasicHeads<double>& y, ThreadPool& pool) {
  RETURN_IF_ERROR(CheckFit(q, k, v));
  if (q.length == 0 || (k.length == 0 && v.size == 0)) return OkStatus();
  const auto attend = [&](int64_t b, int64_t head) {
    const int64_t shared = head / (q.count / k.count);
    const int64_t keys = key_counts.empty() ? k.length : key_counts[b];
    const Scratch<double> scores(keys);
    for (int64_t token = 0; token < q.length; ++token) {
      const double* query = q.at(b, head, token);
      for (int64_t j = 0; j < keys; ++j)
        scores[j] = scale * std::inner_product(query, query + q.size, k.at(b, shared, j), 0.0);
      if (keys > 0) weigh({b, head, token, scores.span()});
      double* out = y.at(b, head, token);
      std::fill_n(out, v.size, 0);
      for (int64_t j = 0; j < keys; ++j) {
        for (int64_t i = 0; i < v.size; ++i) out[i] += scores[j] * v.at(b, shared, j)[i];
      }
    }
  };
  const int64_t cost = q.length * k.length * (q.size + v.size);
  pool.ParallelFor(q.batch * q.count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) attend(i / q.count, i % q.count);
  });
  return OkStatus();
}

StatusOr<Rotation> Rotation::Of(const KernelContext& c, int first, std::string_view interleaved) {
  RETURN_IF_ERROR(CheckInput(c, first, "cos_cache", DType::kFloat, {kAnySize, kAnySize}));
  RETURN_IF_ERROR(CheckInput(c, first + 1, "sin_cache", DType::kFloat, c.input(first).shape()));
  return Rotation{c.input(first), c.input(first + 1), c.op().Int(interleaved, 0) == 1};
}

Ints CountingFrom(int64_t first, const Heads& x) {
  Ints positions(x.batch * x.length);
  for (int64_t i = 0; i < positions.size(); ++i)
    positions[i] = std::min(first, INT64_MAX - x.length) + i % x.length;
  return positions;
}

Status Rotation::Apply(const Heads& x, const Ints& positions) const {
  const int64_t pairs = cos.dim(1);
  if (2 * pairs > x.size)
    return Invalid("a head of ", x.size, " has no ", pairs, " pairs to rotate");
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
