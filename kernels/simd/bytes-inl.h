// Moves between floats and 8-bit integers. This is included once for each instruction set.
#if defined(TENON_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BYTES_INL
#undef TENON_BYTES_INL
#else
#define TENON_BYTES_INL
#endif

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {

// An int8 is the uint8 that is 128 more, with the top bit flipped, so one code serves both.
HWY_INLINE uint8_t SignBit(bool is_signed) { return is_signed ? 128 : 0; }

// round(x / scale) + zero, with halves to even. It saturates, and a NaN becomes the least value.
class Quantizer {
 public:
  HWY_INLINE Quantizer(bool is_signed, float scale, float zero)
      : scale_(scale), low_(-zero - static_cast<float>(SignBit(is_signed))), zero_(zero) {}

  HWY_INLINE auto operator()(Vec x) const {
    if (scale_ != 1) x = hn::Div(x, Splat(scale_));
    const Vec low = Splat(low_);
    const Vec inside = hn::Min(hn::IfThenElse(hn::Gt(x, low), x, low), Splat(low_ + 255));
    // Adding this rounds, and leaves the integer in the lowest bits. The zero point comes after it,
    // since an odd one would move the halves.
    const Vec rounded = hn::Add(hn::Add(inside, Splat(0x1.8p23F)), Splat(zero_));
    return hn::TruncateTo(hn::Rebind<uint8_t, Tag>(),
                          hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded));
  }

 private:
  float scale_;
  float low_;
  float zero_;
};

}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
