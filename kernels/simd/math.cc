#include "kernels/simd/math.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/simd/conversion.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/math.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "hwy/highway.h"
// Must follow highway.h.
#include "hwy/contrib/math/math-inl.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Highway's Exp is defined only up to 104, which already overflows.
HWY_INLINE Vec ExpOf(Vec x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(Tag(), hn::Min(x, Splat(100))));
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

float SoftmaxTermsRow(const float* x, float* y, int64_t count) {
  const Vec peaks = Fold(x, count, -kInfinity, [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); });
  const Vec peak = hn::MaxOfLanes(Tag(), peaks);
  // Adding in stretches keeps the rounding error small.
  constexpr int64_t kStretch = 1024;
  Vec total = Splat(0);
  int64_t i = 0;
  while (i + kLanes <= count) {
    Vec sum = Splat(0);
    for (const int64_t end = std::min(i + kStretch, count); i + kLanes <= end; i += kLanes) {
      const Vec term = Decay(hn::Sub(hn::LoadU(Tag(), x + i), peak));
      hn::StoreU(term, Tag(), y + i);
      sum = hn::Add(sum, term);
    }
    total = hn::Add(total, sum);
  }
  if (i < count) {
    const Vec term = Decay(hn::Sub(hn::LoadNOr(Splat(-kInfinity), Tag(), x + i, count - i), peak));
    hn::StoreN(term, Tag(), y + i, count - i);
    total = hn::Add(total, term);
  }
  return hn::ReduceSum(Tag(), total);
}

void SoftmaxRow(const float* x, float* y, int64_t count) {
  const Vec scale = Splat(1 / SoftmaxTermsRow(x, y, count));
  Apply(y, y, count, [&](Vec v) HWY_ATTR { return hn::Mul(v, scale); });
}

// Rows that would leave most of a vector empty, such as a detector's class scores, get a lane each.
// Only their length decides that, so equal rows are rounded alike wherever they lie.
void SoftmaxEachRow(const float* x, float* y, int64_t rows, int64_t columns) {
  constexpr int64_t kShortRow = 8;
  constexpr int64_t kStretch = 64;
  if (columns >= kShortRow) {
    for (int64_t i = 0; i < rows; ++i) SoftmaxRow(x + i * columns, y + i * columns, columns);
    return;
  }
  HWY_ALIGN float cells[kShortRow * kStretch] = {};
  for (int64_t first = 0; first < rows; first += kStretch) {
    const int64_t count = std::min(kStretch, rows - first);
    Transpose(x + first * columns, columns, count, columns, cells, kStretch);
    for (int64_t i = 0; i < count; i += kLanes) {
      const auto map = [&](const auto& f) TENON_INLINE {
        for (float* at = cells + i; at < cells + columns * kStretch; at += kStretch)
          hn::Store(f(hn::Load(Tag(), at)), Tag(), at);
      };
      Vec peak = Splat(-kInfinity);
      Vec total = Splat(0);
      map([&](Vec v) TENON_INLINE {
        peak = hn::Max(peak, v);
        return v;
      });
      map([&](Vec v) TENON_INLINE {
        const Vec term = Decay(hn::Sub(v, peak));
        total = hn::Add(total, term);
        return term;
      });
      const Vec scale = hn::Div(Splat(1), total);
      map([&](Vec v) TENON_INLINE { return hn::Mul(v, scale); });
    }
    Transpose(cells, kStretch, columns, count, y + first * columns, columns);
  }
}

void NormalizeRow(const float* x, float* y, int64_t count, const Normalizer& how) {
  const auto size = static_cast<float>(count);
  const Vec mean = Splat(how.centred ? SumRow(x, count) / size : 0);
  Apply(x, y, count, [&](Vec v) HWY_ATTR { return hn::Mul(hn::Sub(v, mean), hn::Sub(v, mean)); });
  const Vec factor = Splat(1 / std::sqrt(SumRow(y, count) / size + how.epsilon));
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec normal = hn::Mul(hn::Sub(LoadSome(x + i, count - i), mean), factor);
    const Vec scaled = hn::Mul(normal, LoadSome(how.gain + i, count - i));
    StoreSome(how.bias ? hn::Add(scaled, LoadSome(how.bias + i, count - i)) : scaled, y + i,
              count - i);
  }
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
HWY_EXPORT(SoftmaxEachRow);
HWY_EXPORT(SoftmaxTermsRow);
HWY_EXPORT(SumRow);
HWY_EXPORT(NormalizeRow);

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
void Softmax(const float* x, float* y, int64_t columns, int64_t rows) {
  HWY_DYNAMIC_DISPATCH(SoftmaxEachRow)(x, y, rows, columns);
}
float SoftmaxTerms(const float* x, float* y, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(SoftmaxTermsRow)(x, y, count);
}
void Normalize(const float* x, float* y, int64_t count, const Normalizer& how) {
  HWY_DYNAMIC_DISPATCH(NormalizeRow)(x, y, count, how);
}
float Sum(const float* x, int64_t count) { return HWY_DYNAMIC_DISPATCH(SumRow)(x, count); }

}  // namespace tenon::core::simd
#endif
