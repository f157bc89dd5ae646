#include "kernels/math/scores.h"

#include <cmath>
#include <numbers>

#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"

namespace tenon::core {
namespace {

// The inverse of the normal distribution function, by Winitzki's approximation, which onnxruntime
// and ONNX's reference both use. It is within 0.2%.
template <class T>
T Probit(T p) {
  constexpr T kA = 0.147;
  const T x = 2 * p - 1;
  const T log = std::log((1 - x) * (1 + x));
  const T middle = 2 / (std::numbers::pi_v<T> * kA) + log / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - log / kA) - middle)), x);
}

template <class T>
void Transform(PostTransform transform, absl::Span<T> scores) {
  using enum PostTransform;
  if (transform == kNone || scores.empty()) return;
  if (transform == kLogistic || transform == kProbit) {
    for (T& score : scores)
      score = transform == kProbit ? Probit(score) : 1 / (1 + std::exp(-score));
    return;
  }
  const T peak = std::ranges::max(scores);
  T total = 0;
  for (T& score : scores) {
    const bool is_skipped = transform == kSoftmaxZero && std::abs(score) <= 1e-7F;
    total += score = is_skipped ? 0 : std::exp(score - peak);
  }
  for (T& score : scores) score = total == 0 ? 0 : score / total;
}

}  // namespace

StatusOr<Tensor> FeatureRows(const KernelContext& c, DType dtype) {
  const Tensor& x = c.input(0);
  if (x.rank() != 1 && x.rank() != 2)
    return Invalid("its input must be a vector or a matrix, not ", ToString(x));
  return Convert(x.rank() == 1 ? x.Reshaped({1, x.size()}) : x, dtype);
}

StatusOr<PostTransform> ReadPostTransform(const Op& op) {
  ASSIGN_OR_RETURN(const int named,
                   Choice(op, "post_transform", "NONE",
                          {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
  const int64_t code = op.Int("post_transform", named);
  if (code < 0 || code > static_cast<int>(PostTransform::kProbit))
    return Invalid("there is no post_transform ", code);
  return static_cast<PostTransform>(code);
}

void Apply(PostTransform transform, absl::Span<float> scores) { Transform(transform, scores); }
void Apply(PostTransform transform, absl::Span<double> scores) { Transform(transform, scores); }

void SpreadOverTwoClasses(float score, bool is_probability, PostTransform transform,
                          float* scores) {
  const bool squeezes = transform == PostTransform::kLogistic;
  scores[0] = is_probability && !squeezes ? 1 - score : -score;
  scores[1] = score;
  Apply(squeezes ? transform : ForOneScore(transform), {scores, 2});
}

}  // namespace tenon::core
