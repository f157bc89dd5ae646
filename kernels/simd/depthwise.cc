#include "kernels/simd/depthwise.h"

#include <algorithm>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/depthwise.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

// So many outputs share the loads of their inputs and weights.
constexpr int kPixels = 8;

// The channels of a pixel from `at` on. Bytes have `flip` and `zero` taken off.
HWY_INLINE Vec LoadPixel(const float* at, int64_t count, IntVec /*flip*/, Vec /*zero*/) {
  return kHasMasks ? hn::LoadN(Tag(), at, count) : LoadSome(at, count);
}
HWY_INLINE Vec LoadPixel(const uint8_t* at, int64_t count, IntVec flip, Vec zero) {
  const auto bytes =
      kHasMasks ? hn::LoadN(hn::Rebind<uint8_t, Tag>(), at, count) : LoadSome(at, count);
  return hn::Sub(hn::ConvertTo(Tag(), hn::Xor(hn::PromoteTo(IntTag(), bytes), flip)), zero);
}

// Takes kTaps adjacent taps at a time. One at a time, it suits any stride and dilation.
template <class T, int kTaps, int kStride>
HWY_NOINLINE void ConvolveWith(const DepthwiseLine& line, int64_t first_row, const Epilogue& y) {
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  constexpr int kInputs = (kPixels - 1) * kStride + kTaps;
  const int sign = !kIsFloat && line.quantization->is_signed ? 128 : 0;
  const IntVec flip = hn::Set(IntTag(), sign);
  const Vec zero = Splat(kIsFloat ? 0 : static_cast<float>(line.quantization->zero + sign));
  const int64_t step = kTaps == 1 ? line.stride : 1;
  const int64_t channels = line.channels;
  const auto inputs = static_cast<uint64_t>(line.inputs);
  Sums place{.kind = kIsFloat ? Sums::kFloats : Sums::kWholeFloats};
  const Finisher finish = FinisherFor(place.kind, y);
  const bool fits_registers = FitsRegisters(y, channels);
  for (int64_t output = 0; output < line.outputs; output += kPixels) {
    place.first_row = first_row + output;
    place.rows = std::min<int64_t>(kPixels, line.outputs - output);
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      place.first_column = channel;
      const int64_t count = place.columns = std::min(kLanes, channels - channel);
      Vec sums[kPixels][1];
      Unrolled<kPixels>([&](auto i) TENON_INLINE { sums[i][0] = Splat(0); });
      for (const DepthwiseLine::Source& source : line.sources) {
        const T* pixels = reinterpret_cast<const T*>(source.pixels) + channel;
        for (int64_t tap = 0; tap < (kTaps == 1 ? line.taps : 1); ++tap) {
          Vec weights[kTaps];
          Unrolled<kTaps>([&](auto k) TENON_INLINE {
            weights[k] = hn::Load(Tag(), source.weights + (tap + k) * line.weight_stride + channel);
          });
          int64_t input = output * line.stride + tap * line.dilation - line.pad;
          int64_t at = input * channels;
          Unrolled<kInputs>([&](auto n) TENON_INLINE {
            if (HWY_LIKELY(static_cast<uint64_t>(input) < inputs)) {
              const Vec x = LoadPixel(pixels + at, count, flip, zero);
              Unrolled<kTaps>([&](auto k) TENON_INLINE {
                constexpr int kOffset = decltype(n)::value - k;
                if constexpr (kOffset >= 0 && kOffset % kStride == 0 && kOffset / kStride < kPixels)
                  sums[kOffset / kStride][0] =
                      hn::MulAdd(x, weights[k], sums[kOffset / kStride][0]);
              });
            }
            input += step;
            at += step * channels;
          });
        }
      }
      if (kIsFloat && fits_registers) {
        FinishInRegisters(sums, place.rows, place, y);
      } else {
        FinishInMemory(sums, place, y, finish);
      }
    }
  }
}

template <class T>
void ConvolveOf(const DepthwiseLine& line, int64_t first_row, const Epilogue& y) {
  // A CPU with only SSE2 is too rare for the code.
  if constexpr (HWY_TARGET == HWY_SSE2) return ConvolveWith<T, 1, 1>(line, first_row, y);
  const auto is = [&](int taps, int stride) {
    return line.taps == taps && line.stride == stride && line.dilation == 1;
  };
  const auto convolve = is(3, 1)   ? ConvolveWith<T, 3, 1>
                        : is(3, 2) ? ConvolveWith<T, 3, 2>
                        : is(5, 1) ? ConvolveWith<T, 5, 1>
                        : is(5, 2) ? ConvolveWith<T, 5, 2>
                        : is(7, 1) ? ConvolveWith<T, 7, 1>
                                   : ConvolveWith<T, 1, 1>;
  convolve(line, first_row, y);
}

void ConvolveLine(const DepthwiseLine& line, int64_t first_row, const Epilogue& y) {
  (line.quantization ? ConvolveOf<uint8_t> : ConvolveOf<float>)(line, first_row, y);
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(ConvolveLine);

void ConvolveDepthwise(const DepthwiseLine& line, int64_t first_row, const Epilogue& y) {
  HWY_DYNAMIC_DISPATCH(ConvolveLine)(line, first_row, y);
}

}  // namespace tenon::core::simd
#endif
