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
    return hn::TruncateTo(hn::Rebind<uint8_t, Tag>(),
                          hn::BitCast(hn::RebindToUnsigned<Tag>(), Round(x)));
  }

  // Narrowing two vectors together takes hardly longer than narrowing one.
  HWY_INLINE void Store(Vec first, Vec second, uint8_t* to) const {
    const hn::ScalableTag<int16_t> halves;
    const hn::Rebind<uint8_t, decltype(halves)> bytes;
    const auto code = [&](Vec x) TENON_INLINE { return hn::And(Round(x), hn::Set(IntTag(), 255)); };
    hn::StoreU(hn::DemoteTo(bytes, hn::OrderedDemote2To(halves, code(first), code(second))), bytes,
               to);
  }

 private:
  // The result is in the lowest bits.
  HWY_INLINE IntVec Round(Vec x) const {
    if (scale_ != 1) x = hn::Div(x, Splat(scale_));
    const Vec inside = hn::Min(AtLeast(x, Splat(low_)), Splat(low_ + 255));
    // Adding this rounds. The zero point comes after it, since an odd one would move the halves.
    return hn::BitCast(IntTag(), hn::Add(hn::Add(inside, Splat(0x1.8p23F)), Splat(zero_)));
  }

  static HWY_INLINE Vec AtLeast(Vec x, Vec low) {
    // x86's maximum is its second operand if either is NaN.
    return HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2 ? hn::Max(x, low)
                                                  : hn::IfThenElse(hn::Gt(x, low), x, low);
  }

  float scale_;
  float low_;
  float zero_;
};

}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
