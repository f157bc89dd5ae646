#include "kernels/product/attention.h"

#include <numeric>

#include "graph/operators/size.h"
#include "kernels/base/input_checks.h"
#include "kernels/product/gemm.h"
#include "kernels/simd/arithmetic.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// The scores of a block of queries should stay in the L2 cache.
constexpr int64_t kScoresAtOnce = 48 << 10;
constexpr int64_t kMinQueries = 24;
constexpr int64_t kMaxQueries = 72;

// The queries that share one head of keys and values, token by token.
class SharedHead {
 public:
  SharedHead(const Heads& q, const Weighing<float>& weighing, int64_t b, int64_t shared,
             int64_t group)
      : q_(q), weighing_(weighing), b_(b), shared_(shared), group_(group) {}

  // Makes the outputs of the queries [begin, end).
  void Attend(int64_t begin, int64_t end, const Heads& k, const Heads& v, const Heads& y,
              ThreadPool& pool) const {
    const int64_t most_keys = KeysSeen(begin, end);
    const auto tokens = [&](const Heads& x) {
      return Matrix{x.at(b_, shared_, 0), most_keys, x.size, x.token_stride, 1};
    };
    const auto keys = PackedRight::ForOneUse(tokens(k).Transposed(), end - begin);
    const auto values = PackedRight::ForOneUse(tokens(v), end - begin);
    // An odd number of cache lines, so that the rows do not share sets of the cache.
    const int64_t stride = (CeilDiv(most_keys, 16) | 1) * 16;
    const int64_t block = Min(std::clamp(kScoresAtOnce / stride / simd::kTileRows * simd::kTileRows,
                                         kMinQueries, kMaxQueries),
                              end - begin);
    const Scratch<float> scores(block * stride);
    const Scratch<float> rows(block * Max(q_.size, v.size));
    float factors[kMaxQueries] = {};
    for (int64_t first = begin; first < end; first += block) {
      const int64_t count = Min(block, end - first);
      const int64_t seen = KeysSeen(first, first + count);
      ForEachQuery(first, count, [&](int64_t i, int64_t head, int64_t token) {
        std::copy_n(q_.at(b_, head, token), q_.size, &rows[i * q_.size]);
      });
      Multiply(Matrix::Of(rows.data(), count, q_.size), keys.FirstColumns(seen),
               {.y = scores.data(), .stride = stride, .scale = weighing_.scale}, pool);
      ForEachQuery(first, seen > 0 ? count : 0, [&](int64_t i, int64_t head, int64_t token) {
        factors[i] = weighing_.weigh({b_, head, token, absl::MakeSpan(&scores[i * stride], seen)});
      });
      Multiply(Matrix{scores.data(), count, seen, stride, 1}, values, {rows.data(), v.size}, pool);
      ForEachQuery(first, count, [&](int64_t i, int64_t head, int64_t token) {
        const float factor = seen > 0 ? factors[i] : 0;
        simd::Combine(simd::Operation::kMul, {&rows[i * v.size]}, {&factor, 0, true},
                      y.at(b_, head, token), 1, v.size);
      });
    }
  }

 private:
  int64_t KeysSeen(int64_t begin, int64_t end) const {
    int64_t most = 0;
    for (int64_t token = begin / group_; token * group_ < end; ++token)
      most = Max(most, weighing_.keys_seen(b_, token));
    return most;
  }

  template <class F>
  void ForEachQuery(int64_t first, int64_t count, const F& f) const {
    int64_t token = first / group_;
    int64_t member = first % group_;
    for (int64_t i = 0; i < count; ++i) {
      f(i, shared_ * group_ + member, token);
      if (++member < group_) continue;
      member = 0;
      ++token;
    }
  }

  const Heads& q_;
  const Weighing<float>& weighing_;
  int64_t b_;
  int64_t shared_;
  int64_t group_;
};

template <int kStep>
void Turn(float* __restrict real, float* __restrict imaginary, const float* cosines,
          const float* sines, int64_t pairs) {
  for (int64_t j = 0; j < pairs; ++j) {
    const float x = real[j * kStep];
    const float y = imaginary[j * kStep];
    real[j * kStep] = x * cosines[j] - y * sines[j];
    imaginary[j * kStep] = y * cosines[j] + x * sines[j];
  }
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

float SoftmaxButForFactor(absl::Span<float> scores) {
  return 1 / simd::SoftmaxTerms(scores.data(), scores.data(), std::ssize(scores));
}

double SoftmaxButForFactor(absl::Span<double> scores) {
  Softmax(scores);
  return 1;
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
  float* values = scores.values.data();
  simd::Combine(simd::Operation::kAdd, {values}, {row}, values, 1, std::ssize(scores.values));
}

Status Attend(const Heads& q, const Heads& k, const Heads& v, const Weighing<float>& weighing,
              const Heads& y, ThreadPool& pool) {
  return Attend(q, k, v, [](int64_t /*b*/, int64_t /*head*/) {}, weighing, y, pool);
}

Status Attend(const Heads& q, const Heads& k, const Heads& v,
              absl::FunctionRef<void(int64_t, int64_t)> fill, const Weighing<float>& weighing,
              const Heads& y, ThreadPool& pool) {
  RETURN_IF_ERROR(CheckFit(q, k, v));
  const bool has_cache = k.length > 0 && k.size + v.size > 0;
  if (!has_cache && (q.length == 0 || q.count == 0 || (k.length == 0 && v.size == 0)))
    return OkStatus();
  const int64_t group = q.count / k.count;
  const int64_t queries = group * q.length;
  // Heads are cut into parts where that gives each thread as many.
  const int64_t heads = k.batch * k.count;
  const int64_t threads = pool.threads();
  const int64_t parts =
      heads >= 4 * threads ? 1
                           : Min(threads / std::gcd(heads, threads), Max(queries / kMinQueries, 1));
  const int64_t cost = (queries / parts + 4) * k.length * (q.size + v.size) / 16;
  for (int64_t i = 0; i < heads && parts > 1; ++i) fill(i / k.count, i % k.count);
  pool.ParallelFor(heads * parts, cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (parts == 1) fill(i / k.count, i % k.count);
      if (queries == 0) continue;
      const SharedHead head(q, weighing, i / parts / k.count, i / parts % k.count, group);
      head.Attend(queries * (i % parts) / parts, queries * (i % parts + 1) / parts, k, v, y, pool);
    }
  });
  return OkStatus();
}

Status Attend(const BasicHeads<double>& q, const BasicHeads<double>& k, const BasicHeads<double>& v,
              const Weighing<double>& weighing, const BasicHeads<double>& y, ThreadPool& pool) {
  RETURN_IF_ERROR(CheckFit(q, k, v));
  if (q.length == 0 || (k.length == 0 && v.size == 0)) return OkStatus();
  const auto attend = [&](int64_t b, int64_t head) {
    const int64_t shared = head / (q.count / k.count);
    for (int64_t token = 0; token < q.length; ++token) {
      const int64_t keys = weighing.keys_seen(b, token);
      const Scratch<double> scores(keys);
      const double* query = q.at(b, head, token);
      for (int64_t j = 0; j < keys; ++j)
        scores[j] =
            weighing.scale * std::inner_product(query, query + q.size, k.at(b, shared, j), 0.0);
      const double factor = keys > 0 ? weighing.weigh({b, head, token, scores.span()}) : 0;
      double* out = y.at(b, head, token);
      std::fill_n(out, v.size, 0);
      for (int64_t j = 0; j < keys; ++j) {
        for (int64_t i = 0; i < v.size; ++i) out[i] += factor * scores[j] * v.at(b, shared, j)[i];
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
  for (int64_t i = 0; i < x.batch * x.length; ++i) {
    if (positions[i] < 0 || positions[i] >= cos.dim(0))
      return Invalid("the position ", positions[i], " is outside a table of ", cos.dim(0), " rows");
    const float* cosines = cos.data<float>() + positions[i] * pairs;
    const float* sines = sin.data<float>() + positions[i] * pairs;
    for (int64_t head = 0; head < x.count; ++head) {
      float* first = x.at(i / x.length, head, i % x.length);
      if (interleaved) {
        Turn<2>(first, first + 1, cosines, sines, pairs);
      } else {
        Turn<1>(first, first + pairs, cosines, sines, pairs);
      }
    }
  }
  return OkStatus();
}

}  // namespace tenon::core
