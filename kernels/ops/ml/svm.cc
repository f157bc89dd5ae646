// Support vector machines, with their attributes laid out as in libsvm.
#include <cmath>
#include <numeric>

#include "graph/operators/classical_ml.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/math/lookup.h"
#include "kernels/math/scores.h"
#include "kernels/product/linear_map.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

using Floats = absl::Span<const float>;

// The kernel function between rows of features and each support vector.
class SupportVectors {
 public:
  // With a `count` of 0 the machine is linear, and its `rows` of coefficients stand in for them.
  Status Read(const Op& op, int64_t count, int64_t rows) {
    if (count == 0) return products_.Pack(op.List<float>("coefficients"), rows, {});
    ASSIGN_OR_RETURN(function_,
                     Choice(op, "kernel_type", "LINEAR", {"LINEAR", "POLY", "RBF", "SIGMOID"}));
    const Floats parameters = op.List<float>("kernel_params");
    if (!parameters.empty() && parameters.size() < 3)
      return Invalid("kernel_params must have 3 elements");
    if (!parameters.empty())
      std::tie(gamma_, offset_, degree_) = std::tuple(parameters[0], parameters[1], parameters[2]);
    const Floats vectors = op.List<float>("support_vectors");
    RETURN_IF_ERROR(products_.Pack(vectors, count, {}));
    const int64_t features = std::ssize(vectors) / count;
    for (int64_t i = 0; function_ == kRbf && i < std::ssize(vectors); ++i)
      by_feature_.push_back(vectors[i % count * features + i / count]);
    return OkStatus();
  }

  // Gives `finish` the values of each row of `x`, in parallel.
  Status ForEachRow(const Tensor& x, ThreadPool& pool,
                    absl::FunctionRef<void(int64_t, Floats)> finish) const {
    const int64_t count = products_.outputs();
    const int64_t features = x.dim(1);
    // Applying it to no rows checks the count of features.
    RETURN_IF_ERROR(
        products_.Apply({DType::kFloat, {0, features}, nullptr, nullptr}, pool).status());
    constexpr int64_t kRowsAtOnce = 256;
    for (int64_t first = 0; first < x.dim(0); first += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, x.dim(0) - first);
      const Tensor part(DType::kFloat, {rows, features}, x.data<float>() + first * features,
                        nullptr);
      ASSIGN_OR_RETURN(Tensor values, function_ == kRbf ? Temporary(DType::kFloat, {rows, count})
                                                        : products_.Apply(part, pool));
      pool.ParallelFor(
          rows, count * (function_ == kRbf ? features : 8), [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
              const absl::Span<float> row(values.mutable_data<float>() + i * count, count);
              Evaluate(part.values<float>().subspan(i * features, features), row);
              finish(first + i, row);
            }
          });
    }
    return OkStatus();
  }

 private:
  enum Function : uint8_t { kLinear, kPolynomial, kRbf, kSigmoid };

  // `row` has the products, except for kRbf. Distances from products would cancel badly.
  void Evaluate(Floats x, absl::Span<float> row) const {
    if (function_ == kLinear) return;
    if (function_ == kRbf) {
      std::ranges::fill(row, 0);
      for (size_t k = 0; k < x.size(); ++k) {
        std::transform(
            row.begin(), row.end(), &by_feature_[k * row.size()], row.begin(),
            [at = x[k]](float sum, float other) { return sum + (at - other) * (at - other); });
      }
      for (float& value : row) value *= -gamma_;
      return simd::Exp(row.data(), row.data(), std::ssize(row));
    }
    for (float& value : row) value = gamma_ * value + offset_;
    if (function_ == kSigmoid) return simd::Tanh(row.data(), row.data(), std::ssize(row));
    for (float& value : row)
      value = degree_ == 3   ? value * value * value
              : degree_ == 2 ? value * value
                             : std::pow(value, degree_);
  }

  int function_ = kLinear;
  float gamma_ = 0;
  float offset_ = 0;
  float degree_ = 0;
  LinearMap products_;
  std::vector<float> by_feature_;  // the vectors, transposed
};

double Dot(Floats a, const float* b) { return std::transform_reduce(a.begin(), a.end(), b, 0.0); }

struct Regressor {
  Status Read(const Op& op) {
    const int64_t count = op.Int("n_supports", 0);
    if (op.List<float>("rho").empty()) return Invalid("it has no rho");
    if (count > std::ssize(op.List<float>("coefficients")))
      return Invalid("it has fewer coefficients than n_supports");
    return vectors.Read(op, count, 1);
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, {x.dim(0), 1}));
    const float one = 1;
    const float* coefficients =
        c.op().Int("n_supports", 0) == 0 ? &one : c.op().List<float>("coefficients").data();
    const float rho = c.op().List<float>("rho")[0];
    const bool gives_sign = c.op().Flag("one_class");
    return vectors.ForEachRow(x, c.pool(), [&](int64_t row, Floats values) {
      const auto score = static_cast<float>(Dot(values, coefficients) + rho);
      y.mutable_data<float>()[row] = !gives_sign ? score : score > 0 ? 1 : -1;
    });
  }

  SupportVectors vectors;
};

// The second method of Wu, Lin and Weng (2004): finds the probabilities `p` of the classes that
// best fit `odds`, in which [i, j] is the chance that i beats j. It stops as early as libsvm does,
// which shows in the results.
void CouplePairs(Floats odds, absl::Span<float> p) {
  const int64_t n = std::ssize(p);
  const Scratch<float> q(n * n, 0);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      if (i == j) continue;
      q[i * n + i] += odds[j * n + i] * odds[j * n + i];
      q[i * n + j] = -odds[j * n + i] * odds[i * n + j];
    }
  }
  const auto gradient = [&](int64_t i) { return Dot(p, &q[i * n]); };
  const auto objective = [&] {
    double sum = 0;
    for (int64_t i = 0; i < n; ++i) sum += p[i] * gradient(i);
    return sum;
  };
  std::ranges::fill(p, 1 / static_cast<float>(n));
  for (int round = 0; round < 100; ++round) {
    double level = objective();
    double error = 0;
    for (int64_t i = 0; i < n; ++i) error = std::max(error, std::abs(gradient(i) - level));
    if (!(error >= 0.005 / static_cast<double>(n))) return;
    for (int64_t i = 0; i < n; ++i) {
      const double slope = gradient(i);
      const double step = (level - slope) / q[i * n + i];
      level = (level + step * (2 * slope + step * q[i * n + i])) / ((1 + step) * (1 + step));
      p[i] += static_cast<float>(step);
      for (float& share : p) share /= static_cast<float>(1 + step);
    }
  }
}

class Classifier {
 public:
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(transform_, ReadPostTransform(op));
    labels_ = ClassLabels(op);
    columns_ = CountScores(op, labels_.size());
    const auto copy = [&](std::string_view name) {
      const Floats list = op.List<float>(name);
      return std::vector<float>(list.begin(), list.end());
    };
    coefficients_ = copy("coefficients");
    rho_ = copy("rho");
    slopes_ = copy("prob_a");
    offsets_ = copy("prob_b");
    for (const int64_t count : op.List<int64_t>("vectors_per_class")) {
      if (count < 0 || count > INT32_MAX) return Invalid("vectors_per_class has ", count);
      starts_.push_back(starts_.back() + count);
    }
    if (rho_.empty()) return Invalid("it has no rho");
    if (!is_linear() &&
        (classes() < 2 || starts_.size() != classes() + 1 || rho_.size() < pairs() ||
         coefficients_.size() / (classes() - 1) < starts_.back() ||
         (!slopes_.empty() && std::min(slopes_.size(), offsets_.size()) < pairs())))
      return Invalid("its attributes do not fit its ", classes(), " classes");
    has_no_negative_coefficient_ =
        std::ranges::none_of(coefficients_, [](float x) { return x < 0; });
    return vectors_.Read(op, starts_.back(), classes());
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
    ASSIGN_OR_RETURN(Tensor z, c.Output(1, DType::kFloat, {x.dim(0), columns_}));
    const Scratch<int64_t> winners(x.dim(0));
    RETURN_IF_ERROR(vectors_.ForEachRow(x, c.pool(), [&](int64_t row, Floats values) {
      const absl::Span<float> out(z.mutable_data<float>() + row * columns_, columns_);
      winners[row] = is_linear() ? DecideLinearly(values, out) : Vote(values, out);
    }));
    return OutputValuesAt(c, 0, {x.dim(0)}, labels_, winners.span());
  }

 private:
  bool is_linear() const { return starts_.back() == 0; }
  int64_t classes() const { return labels_.size(); }
  int64_t pairs() const { return classes() * (classes() - 1) / 2; }

  // These fill the row of the output, and give the class.

  int64_t DecideLinearly(Floats products, absl::Span<float> out) const {
    std::ranges::transform(products, out.begin(), [&](float product) { return product + rho_[0]; });
    const float* best = std::ranges::max_element(out);
    // onnxruntime prefers the second of two classes whenever either scores well.
    const bool prefers_second = classes() == 2 && slopes_.empty() &&
                                (has_no_negative_coefficient_ ? *best >= 0.5F : *best > 0);
    Apply(classes() == 1 ? ForOneScore(transform_) : transform_, out);
    return prefers_second ? 1 : best - out.data();
  }

  int64_t Vote(Floats values, absl::Span<float> out) const {
    const int64_t n = classes();
    // The vectors of one class, weighted for the contest with another.
    const auto side = [&](int64_t own, int64_t other) {
      const float* weights =
          coefficients_.data() + (other - (other > own ? 1 : 0)) * starts_.back();
      return Dot(values.subspan(starts_[own], starts_[own + 1] - starts_[own]),
                 weights + starts_[own]);
    };
    const Scratch<int64_t> votes(n, 0);
    const Scratch<float> odds(slopes_.empty() ? 0 : n * n, 0);
    for (int64_t i = 0, pair = 0; i < n; ++i) {
      for (int64_t j = i + 1; j < n; ++j, ++pair) {
        const auto margin = static_cast<float>(side(i, j) + side(j, i) + rho_[pair]);
        ++votes[margin > 0 ? i : j];
        if (slopes_.empty()) {
          out[pair] = margin;
          continue;
        }
        const float chance = 1 / (1 + std::exp(margin * slopes_[pair] + offsets_[pair]));
        odds[i * n + j] = std::clamp(chance, 1e-7F, 1 - 1e-7F);
        odds[j * n + i] = 1 - odds[i * n + j];
      }
    }
    if (!slopes_.empty()) CouplePairs(odds.span(), out);
    if (slopes_.empty() && n == 2) {
      SpreadOverTwoClasses(out[0], transform_ != PostTransform::kNone, transform_, out.data());
    } else {
      Apply(transform_, out);
    }
    return std::ranges::max_element(votes.span()) - votes.data();
  }

  Tensor labels_;
  int64_t columns_ = 0;
  PostTransform transform_ = PostTransform::kNone;
  SupportVectors vectors_;
  Ints starts_ = {0};  // of the vectors of each class, and their end
  std::vector<float> coefficients_;
  std::vector<float> rho_;
  // Platt's scaling of each pair's margin to a probability.
  std::vector<float> slopes_;
  std::vector<float> offsets_;
  bool has_no_negative_coefficient_ = false;
};

constexpr Kernel kKernels[] = {
    PreparedKernel<Classifier>("ai.onnx.ml.SVMClassifier"),
    PreparedKernel<Regressor>("ai.onnx.ml.SVMRegressor"),
};

}  // namespace

absl::Span<const Kernel> MlSvmKernels() { return kKernels; }

}  // namespace tenon::core
