#include "kernels/simd/winograd.h"

#include <bit>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, +-kNear, +-kFar and infinity. These points lose less
// precision than the textbook's 1 and 2.
constexpr float kNear = 0.625F;
constexpr float kFar = 1.5F;
constexpr float kNear2 = kNear * kNear;
constexpr float kFar2 = kFar * kFar;

constexpr int64_t kWidth = 2 * kLanes;
constexpr int kSide = kWinogradInputs;

// a * x + y
HWY_INLINE Vec Axpy(float a, Vec x, Vec y) { return hn::MulAdd(Splat(a), x, y); }

// Each of the three transforms is made of these, along one axis and then along the other. They read
// in(i), and call out(i, result).

template <class In, class Out>
HWY_INLINE void InputAxis(const In& in, const Out& out) {
  const Vec d[] = {in(0), in(1), in(2), in(3), in(4), in(5)};
  const auto ends = [](Vec a, Vec b, Vec c) TENON_INLINE {
    return Axpy(kNear2 * kFar2, a, Axpy(-kNear2 - kFar2, b, c));
  };
  const auto pair = [&](int first, float point, float other_squared) TENON_INLINE {
    const Vec even = Axpy(-other_squared, d[2], d[4]);
    const Vec odd = Axpy(-other_squared, d[1], d[3]);
    out(first, Axpy(point, odd, even));
    out(first + 1, hn::NegMulAdd(Splat(point), odd, even));
  };
  out(0, ends(d[0], d[2], d[4]));
  pair(1, kNear, kFar2);
  pair(3, kFar, kNear2);
  out(5, ends(d[1], d[3], d[5]));
}

template <class In, class Out>
HWY_INLINE void FilterAxis(const In& in, const Out& out) {
  const Vec g[] = {in(0), in(1), in(2)};
  const auto pair = [&](int first, float point, float other_squared) TENON_INLINE {
    const float norm = 1 / (2 * point * point * (point * point - other_squared));
    const Vec even = Axpy(norm * point * point, g[2], hn::Mul(Splat(norm), g[0]));
    out(first, Axpy(norm * point, g[1], even));
    out(first + 1, hn::NegMulAdd(Splat(norm * point), g[1], even));
  };
  out(0, hn::Mul(Splat(1 / (kNear2 * kFar2)), g[0]));
  pair(1, kNear, kFar2);
  pair(3, kFar, kNear2);
  out(5, g[2]);
}

template <class In, class Out>
HWY_INLINE void OutputAxis(const In& in, const Out& out) {
  const Vec near_sum = hn::Add(in(1), in(2));
  const Vec near_difference = hn::Sub(in(1), in(2));
  const Vec far_sum = hn::Add(in(3), in(4));
  const Vec far_difference = hn::Sub(in(3), in(4));
  out(0, hn::Add(hn::Add(in(0), near_sum), far_sum));
  out(1, Axpy(kNear, near_difference, hn::Mul(Splat(kFar), far_difference)));
  out(2, Axpy(kNear2, near_sum, hn::Mul(Splat(kFar2), far_sum)));
  out(3, Axpy(kNear2 * kNear, near_difference, Axpy(kFar2 * kFar, far_difference, in(5))));
}

void TransformInputTile(const InputTile& given, int64_t channels, const Points to) {
  const InputTile tile = given;
  const int64_t line_stride = tile.width * tile.pixel_stride;
  const bool is_inside = tile.top >= 0 && tile.top + kSide <= tile.height && tile.left >= 0 &&
                         tile.left + kSide <= tile.width;
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int64_t count = channels - channel;
    Vec half[kSide][kSide];
    for (int64_t j = 0; j < kSide; ++j) {
      const int64_t top = tile.top * line_stride + (tile.left + j) * tile.pixel_stride + channel;
      const auto keep = [&](int i, Vec x) TENON_INLINE { half[i][j] = x; };
      if (HWY_LIKELY(is_inside && count >= kLanes)) {
        InputAxis([&](int i)
                      TENON_INLINE { return hn::LoadU(Tag(), tile.image + top + i * line_stride); },
                  keep);
        continue;
      }
      const bool has_column = tile.left + j >= 0 && tile.left + j < tile.width;
      InputAxis(
          [&](int i) TENON_INLINE {
            const bool has_pixel = has_column && tile.top + i >= 0 && tile.top + i < tile.height;
            return has_pixel ? LoadSome(tile.image + (top + i * line_stride), count) : Splat(0);
          },
          keep);
    }
    for (int64_t i = 0; i < kSide; ++i) {
      float* row = to.data + i * kSide * to.stride + channel;
      InputAxis([&](int j) TENON_INLINE { return half[i][j]; },
                [&](int j, Vec x) TENON_INLINE { hn::Store(x, Tag(), row + j * to.stride); });
    }
  }
}

void TransformTaps(const float* taps, int64_t tap_stride, int64_t count, const Points to) {
  for (int64_t at = 0; at < count; at += kLanes) {
    Vec half[kSide][3];
    Unrolled<3>([&](auto j) TENON_INLINE {
      FilterAxis([&](int i)
                     TENON_INLINE { return hn::Load(Tag(), taps + (3 * i + j) * tap_stride + at); },
                 [&](int i, Vec x) TENON_INLINE { half[i][j] = x; });
    });
    float* point = to.data + at;
    Unrolled<kSide>([&](auto i) TENON_INLINE {
      FilterAxis([&](int j) TENON_INLINE { return half[i][j]; },
                 [&](int /*next*/, Vec x) TENON_INLINE {
                   hn::Store(x, Tag(), point);
                   point += to.stride;
                 });
    });
  }
}

float TransformOutputTiles(const Points from, int64_t tiles, int64_t columns, float* lines) {
  constexpr int kOutputs = kWinogradOutputs;
  const int64_t line_stride = tiles * kOutputs * kWidth;
  // As integers, magnitudes keep their order, and a NaN is the largest.
  IntVec peak = hn::Zero(IntTag());
  for (int64_t tile = 0; tile < tiles; ++tile) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      Vec half[kOutputs][kSide];
      for (int64_t j = 0; j < kSide; ++j) {
        const float* top = from.data + j * from.stride + tile * kWidth + column;
        OutputAxis([&](int i)
                       TENON_INLINE { return hn::Load(Tag(), top + i * from.stride * kSide); },
                   [&](int i, Vec x) TENON_INLINE { half[i][j] = x; });
      }
      for (int64_t i = 0; i < kOutputs; ++i) {
        float* pixels = lines + i * line_stride + tile * kOutputs * kWidth + column;
        OutputAxis([&](int j) TENON_INLINE { return half[i][j]; },
                   [&](int j, Vec x) TENON_INLINE {
                     hn::Store(x, Tag(), pixels + j * kWidth);
                     peak = hn::Max(peak, hn::BitCast(IntTag(), hn::Abs(x)));
                   });
      }
    }
  }
  return std::bit_cast<float>(hn::ReduceMax(IntTag(), peak));
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(TransformInputTile);
HWY_EXPORT(TransformTaps);
HWY_EXPORT(TransformOutputTiles);

void TransformInput(const InputTile& tile, int64_t channels, Points to) {
  HWY_DYNAMIC_DISPATCH(TransformInputTile)(tile, channels, to);
}
void TransformFilters(const float* taps, int64_t tap_stride, int64_t count, Points to) {
  HWY_DYNAMIC_DISPATCH(TransformTaps)(taps, tap_stride, count, to);
}
float TransformOutput(Points from, int64_t tiles, int64_t columns, float* lines) {
  return HWY_DYNAMIC_DISPATCH(TransformOutputTiles)(from, tiles, columns, lines);
}

}  // namespace tenon::core::simd
#endif
