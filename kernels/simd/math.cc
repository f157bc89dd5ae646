#include "kernels/simd/math.h"

#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/math.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "hwy/highway.h"
// Must follow highway.h.
#include "hwy/contrib/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec Splat(float value) { return hn::Set(Tag(), value); }

// Lowest power first.
template <class... Rest>
HWY_INLINE Vec Polynomial(Vec x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(constant);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(constant));
  }
}

HWY_INLINE Vec KeepNan(Vec x, Vec y) { return hn::IfThenElse(hn::IsNaN(x), x, y); }

// Highway's Exp is defined only up to 104, which already overflows.
HWY_INLINE Vec ExpOf(Vec x) { return KeepNan(x, hn::Exp(Tag(), hn::Min(x, Splat(100)))); }

HWY_INLINE Vec TanhOf(Vec x) { return KeepNan(x, hn::Tanh(Tag(), x)); }

HWY_INLINE Vec SigmoidOf(Vec x) { return hn::Div(Splat(1), hn::Add(Splat(1), ExpOf(hn::Neg(x)))); }

// Abramowitz and Stegun 7.1.26, whose error of 1.5e-7 is absolute. Near 0, where that would be
// large relative to the result, the Taylor series.
HWY_INLINE Vec ErfOf(Vec x) {
  const Vec square = hn::Mul(x, x);
  const Vec t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  const Vec tail = hn::Mul(
      t, Polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F));
  const Vec far = hn::CopySign(hn::NegMulAdd(tail, ExpOf(hn::Neg(square)), Splat(1)), x);
  const Vec series =
      Polynomial(square, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  const Vec near = hn::Mul(hn::Mul(x, Splat(2 * std::numbers::inv_sqrtpi_v<float>)), series);
  return hn::IfThenElse(hn::Lt(square, Splat(0.25F)), near, far);
}

HWY_INLINE Vec GeluOf(Vec x) {
  const Vec erf = ErfOf(hn::Mul(x, Splat(std::numbers::sqrt2_v<float> / 2)));
  return hn::Mul(x, hn::MulAdd(erf, Splat(0.5F), Splat(0.5F)));
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel where u is negative.
HWY_INLINE Vec TanhGeluOf(Vec x) {
  constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return hn::Mul(x, SigmoidOf(hn::Mul(x, Polynomial(hn::Mul(x, x), kScale, kScale * 0.044715F))));
}

template <class F>
HWY_INLINE void Apply(const float* x, float* y, int64_t count, const F& f) {
  const Tag tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) hn::StoreU(f(hn::LoadU(tag, x + i)), tag, y + i);
  if (i < count) hn::StoreN(f(hn::LoadN(tag, x + i, count - i)), tag, y + i, count - i);
}

template <class F>
HWY_INLINE Vec Fold(const float* x, int64_t count, float neutral, const F& f) {
  const Tag tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  Vec total = Splat(neutral);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) total = f(total, hn::LoadU(tag, x + i));
  return i < count ? f(total, hn::LoadNOr(Splat(neutral), tag, x + i, count - i)) : total;
}

void ExpRow(const float* x, float* y, int64_t count) { Apply(x, y, count, ExpOf); }
void ErfRow(const float* x, float* y, int64_t count) { Apply(x, y, count, ErfOf); }
void GeluRow(const float* x, float* y, int64_t count) { Apply(x, y, count, GeluOf); }
void TanhGeluRow(const float* x, float* y, int64_t count) { Apply(x, y, count, TanhGeluOf); }
void TanhRow(const float* x, float* y, int64_t count) { Apply(x, y, count, TanhOf); }
void SigmoidRow(const float* x, float* y, int64_t count) { Apply(x, y, count, SigmoidOf); }

// Adding long rows by halves keeps the rounding error logarithmic.
float SumRow(const float* x, int64_t count) {
  if (count > 2048) return SumRow(x, count / 2) + SumRow(x + count / 2, count - count / 2);
  return hn::ReduceSum(Tag(),
                       Fold(x, count, 0, [](Vec a, Vec b) HWY_ATTR { return hn::Add(a, b); }));
}

void SoftmaxRow(const float* x, float* y, int64_t count) {
  const Vec peaks = Fold(x, count, -kInfinity, [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); });
  const Vec peak = hn::MaxOfLanes(Tag(), peaks);
  Apply(x, y, count, [&](Vec v) HWY_ATTR { return ExpOf(hn::Sub(v, peak)); });
  const Vec scale = Splat(1 / SumRow(y, count));
  Apply(y, y, count, [&](Vec v) HWY_ATTR { return hn::Mul(v, scale); });
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(ExpRow);
HWY_EXPORT(ErfRow);
HWY_EXPORT(GeluRow);
HWY_EXPORT(TanhGeluRow);
HWY_EXPORT(TanhRow);
HWY_EXPORT(SigmoidRow);
HWY_EXPORT(SoftmaxRow);
HWY_EXPORT(SumRow);

void Exp(const float* x, float* y, int64_t count) { HWY_DYNAMIC_DISPATCH(ExpRow)(x, y, count); }
void Erf(const float* x, float* y, int64_t count) { HWY_DYNAMIC_DISPATCH(ErfRow)(x, y, count); }
void Gelu(const float* x, float* y, int64_t count) { HWY_DYNAMIC_DISPATCH(GeluRow)(x, y, count); }
void TanhGelu(const float* x, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(TanhGeluRow)(x, y, count);
}
void Tanh(const float* x, float* y, int64_t count) { HWY_DYNAMIC_DISPATCH(TanhRow)(x, y, count); }
void Sigmoid(const float* x, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(SigmoidRow)(x, y, count);
}
void Softmax(const float* x, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(SoftmaxRow)(x, y, count);
}
float Sum(const float* x, int64_t count) { return HWY_DYNAMIC_DISPATCH(SumRow)(x, count); }

}  // namespace tenon::core::simd
#endif
