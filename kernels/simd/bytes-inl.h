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
      : scale_(scale),
        zero_(zero + static_cast<float>(SignBit(is_signed))),
        sign_(SignBit(is_signed)) {}

  HWY_INLINE auto operator()(Vec x) const {
    const hn::Rebind<uint8_t, Tag> bytes;
    const Vec steps = hn::Add(hn::Round(hn::Div(x, Splat(scale_))), Splat(zero_));
    const Vec inside = hn::Min(hn::IfThenElseZero(hn::Gt(steps, Splat(0)), steps), Splat(255));
    return hn::Xor(hn::DemoteTo(bytes, hn::ConvertInRangeTo(IntTag(), inside)),
                   hn::Set(bytes, sign_));
  }

 private:
  float scale_;
  float zero_;
  uint8_t sign_;
};

}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
