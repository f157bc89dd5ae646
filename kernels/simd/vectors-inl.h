// Functions of float vectors. This is included once for each instruction set.
#if defined(TENON_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_VECTORS_INL
#undef TENON_VECTORS_INL
#else
#define TENON_VECTORS_INL
#endif

#include <numbers>
#include <type_traits>

#include "hwy/highway.h"

// For a lambda that works on its caller's registers.
#define TENON_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<int32_t>;
using Vec = hn::Vec<Tag>;
using IntVec = hn::Vec<IntTag>;

inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Tag()));
// Whether one instruction adds up four products of uint8 and int8: that of VNNI, or Arm's USDOT.
inline constexpr bool kHasDotProducts = HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_NEON_BF16;

HWY_INLINE Vec Splat(float value) { return hn::Set(Tag(), value); }

// These touch `count` elements, or a whole vector if that is fewer.
template <class T>
HWY_INLINE auto LoadSome(const T* from, int64_t count) {
  const hn::Rebind<T, Tag> tag;
  return HWY_LIKELY(count >= kLanes) ? hn::LoadU(tag, from) : hn::LoadN(tag, from, count);
}
template <class V, class T>
HWY_INLINE void StoreSome(V value, T* to, int64_t count) {
  const hn::Rebind<T, Tag> tag;
  if (HWY_LIKELY(count >= kLanes)) {
    hn::StoreU(value, tag, to);
  } else {
    hn::StoreN(value, tag, to, count);
  }
}

// Calls f(i) for each i below kCount, as a constant. An array of vectors that is indexed only so
// stays in registers.
template <int kCount, class F>
HWY_INLINE void Unrolled(const F& f) {
  if constexpr (kCount > 0) {
    Unrolled<kCount - 1>(f);
    f(std::integral_constant<int, kCount - 1>());
  }
}

// Left to itself, the compiler regroups unrolled sums of integers, and then runs out of registers.
HWY_INLINE IntVec KeptInRegister(IntVec sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(sum.raw));
#endif
  return sum;
}

// Where the CPU cannot convert, Highway takes an infinity or a NaN for a number from 2^16 up.
HWY_INLINE Vec HalvesToFloats(hn::Vec<hn::Rebind<hwy::float16_t, Tag>> halves) {
  const Vec x = hn::PromoteTo(Tag(), halves);
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) return x;
  const Vec exponent = hn::BitCast(Tag(), hn::Set(IntTag(), 0x7F800000));
  return hn::IfThenElse(hn::Ge(hn::Abs(x), Splat(0x1p16F)), hn::Or(x, exponent), x);
}

// Lowest power first.
template <class... Rest>
HWY_INLINE Vec Polynomial(Vec x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(constant);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(constant));
  }
}

// Like all the functions here, it keeps a NaN. Where the bounds cross, `high` wins, as in Clip.
HWY_INLINE Vec Clamp(Vec x, Vec low, Vec high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  // These give their second operand if either is NaN, or both are zeros.
  return hn::Min(high, hn::Max(low, x));
#else
  x = hn::IfThenElse(hn::Lt(x, low), low, x);
  return hn::IfThenElse(hn::Gt(x, high), high, x);
#endif
}

HWY_INLINE Vec LeakyReluOf(Vec x, Vec slope) {
  return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Mul(x, slope), x);
}
HWY_INLINE Vec HardSigmoidOf(Vec x, Vec alpha, Vec beta) {
  return Clamp(hn::MulAdd(x, alpha, beta), Splat(0), Splat(1));
}
HWY_INLINE Vec HardSwishOf(Vec x, Vec alpha, Vec beta) {
  return hn::Mul(x, HardSigmoidOf(x, alpha, beta));
}

// exp(x) for x <= 0, as 2^n * exp(r) with a small r. What would be subnormal is 0.
HWY_INLINE Vec Decay(Vec x) {
  // Adding this leaves n + 127, the exponent field of 2^n, in the lowest bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  constexpr float kLn2High = 0x1.62e4p-1F;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const Vec rounded = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), Splat(kRounder));
  const Vec n = hn::Sub(rounded, Splat(kRounder));
  const Vec r = hn::NegMulAdd(n, Splat(kLn2Low), hn::NegMulAdd(n, Splat(kLn2High), x));
  const Vec power = hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(IntTag(), rounded)));
  const Vec series =
      Polynomial(r, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  const auto vanishes = hn::Lt(x, Splat(-87));
  return hn::Mul(hn::IfThenZeroElse(vanishes, series), hn::IfThenZeroElse(vanishes, power));
}

HWY_INLINE Vec SigmoidOf(Vec x) {
  const Vec small = Decay(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, Splat(0)), small, Splat(1)), hn::Add(Splat(1), small));
}

// Near 0, where the formula cancels, the Taylor series.
HWY_INLINE Vec TanhOf(Vec x) {
  const Vec small = Decay(hn::Mul(hn::Abs(x), Splat(-2)));
  const Vec far = hn::CopySign(hn::Div(hn::Sub(Splat(1), small), hn::Add(Splat(1), small)), x);
  const Vec square = hn::Mul(x, x);
  const Vec series = Polynomial(square, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835);
  return hn::IfThenElse(hn::Lt(square, Splat(0.0625F)), hn::Mul(x, series), far);
}

// 1 - erf(|x|) by Abramowitz and Stegun 7.1.26, whose error of 1.5e-7 is absolute.
HWY_INLINE Vec ErfTail(Vec x) {
  const Vec t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  const Vec factor =
      Polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return hn::Mul(hn::Mul(t, factor), Decay(hn::Neg(hn::Mul(x, x))));
}

// Near 0, where that error would be large relative to the result, the Taylor series.
HWY_INLINE Vec ErfOf(Vec x) {
  const Vec square = hn::Mul(x, x);
  const Vec series =
      Polynomial(square, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
  const Vec near = hn::Mul(hn::Mul(x, Splat(2 * std::numbers::inv_sqrtpi_v<float>)), series);
  return hn::IfThenElse(hn::Lt(square, Splat(0.25F)), near,
                        hn::CopySign(hn::Sub(Splat(1), ErfTail(x)), x));
}

HWY_INLINE Vec GeluOf(Vec x) {
  const Vec tail =
      hn::Mul(ErfTail(hn::Mul(x, Splat(std::numbers::sqrt2_v<float> / 2))), Splat(0.5F));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail)));
}

// (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel where u is negative.
HWY_INLINE Vec TanhGeluOf(Vec x) {
  constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return hn::Mul(x, SigmoidOf(hn::Mul(x, Polynomial(hn::Mul(x, x), kScale, kScale * 0.044715F))));
}

// y = f(x)
template <class F>
HWY_INLINE void Apply(const float* x, float* y, int64_t count, const F& f) {
  for (int64_t i = 0; i < count; i += kLanes)
    StoreSome(f(LoadSome(x + i, count - i)), y + i, count - i);
}

// Combines `x` into one vector by f(total, next), starting from and padding with `neutral`.
template <class F>
HWY_INLINE Vec Fold(const float* x, int64_t count, float neutral, const F& f) {
  constexpr int kChains = 4;
  Vec totals[kChains];
  Unrolled<kChains>([&](auto n) TENON_INLINE { totals[n] = Splat(neutral); });
  int64_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    Unrolled<kChains>([&](auto n) TENON_INLINE {
      totals[n] = f(totals[n], hn::LoadU(Tag(), x + i + n * kLanes));
    });
  }
  Vec total = f(f(totals[0], totals[1]), f(totals[2], totals[3]));
  for (; i + kLanes <= count; i += kLanes) total = f(total, hn::LoadU(Tag(), x + i));
  return i < count ? f(total, hn::LoadNOr(Splat(neutral), Tag(), x + i, count - i)) : total;
}

}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
