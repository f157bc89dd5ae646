#include "kernels/simd/conversion.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/conversion.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

void QuantizeRow(const float* x, std::byte* y, int64_t count, const ByteQuantization& params) {
  const Quantizer quantize(params.is_signed, params.scale, static_cast<float>(params.zero));
  auto* to = reinterpret_cast<uint8_t*>(y);
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes)
    quantize.Store(hn::LoadU(Tag(), x + i), hn::LoadU(Tag(), x + i + kLanes), to + i);
  for (; i < count; i += kLanes) StoreSome(quantize(LoadSome(x + i, count - i)), to + i, count - i);
}

void WidenRow(const hwy::float16_t* x, float* y, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes)
    StoreSome(HalvesToFloats(LoadSome(x + i, count - i)), y + i, count - i);
}

void NarrowRow(const float* x, hwy::float16_t* y, int64_t count) {
  const hn::Rebind<hwy::float16_t, Tag> halves;
  for (int64_t i = 0; i < count; i += kLanes)
    StoreSome(hn::DemoteTo(halves, LoadSome(x + i, count - i)), y + i, count - i);
}

// The last vector of a row overlaps the one before.
template <class Bytes>
HWY_INLINE void CopyBy(Bytes tag, const uint8_t* from, int64_t from_stride, int64_t rows,
                       int64_t bytes, uint8_t* to, int64_t to_stride) {
  const int64_t last = bytes - static_cast<int64_t>(hn::Lanes(tag));
  for (; rows > 0; --rows, from += from_stride, to += to_stride) {
    for (int64_t j = 0; j < last; j += hn::Lanes(tag))
      hn::StoreU(hn::LoadU(tag, from + j), tag, to + j);
    hn::StoreU(hn::LoadU(tag, from + last), tag, to + last);
  }
}

void CopyByteRows(const uint8_t* from, int64_t from_stride, int64_t rows, int64_t bytes,
                  uint8_t* to, int64_t to_stride) {
  const auto copy = [&](auto tag) TENON_INLINE {
    const bool fits = bytes >= static_cast<int64_t>(hn::Lanes(tag));
    if (fits) CopyBy(tag, from, from_stride, rows, bytes, to, to_stride);
    return fits;
  };
  // From here on, a call costs nothing beside the copy.
  constexpr int64_t kLongRow = 2048;
  if (bytes < kLongRow && (copy(hn::ScalableTag<uint8_t>()) || copy(hn::FixedTag<uint8_t, 16>()) ||
                           copy(hn::FixedTag<uint8_t, 4>())))
    return;
  for (int64_t i = 0; i < rows; ++i) std::copy_n(from + i * from_stride, bytes, to + i * to_stride);
}

// Plain loops, which the compiler vectorizes for each instruction set.

void DequantizeRow(const std::byte* HWY_RESTRICT x, float* HWY_RESTRICT y, int64_t count,
                   const ByteQuantization params) {
  const int sign = SignBit(params.is_signed);
  for (int64_t i = 0; i < count; ++i) {
    y[i] = static_cast<float>((static_cast<int>(x[i]) ^ sign) - sign - params.zero) * params.scale;
  }
}

void CentreRow(const std::byte* HWY_RESTRICT x, int16_t* HWY_RESTRICT y, int64_t count,
               const ByteQuantization params) {
  const int sign = SignBit(params.is_signed);
  for (int64_t i = 0; i < count; ++i) {
    y[i] = static_cast<int16_t>((static_cast<int>(x[i]) ^ sign) - sign - params.zero);
  }
}

void EncloseRow(const float* x, int64_t count, float& low, float& high) {
  const auto lower = [](Vec a, Vec b) HWY_ATTR { return hn::IfThenElse(hn::Lt(b, a), b, a); };
  const auto higher = [](Vec a, Vec b) HWY_ATTR { return hn::IfThenElse(hn::Gt(b, a), b, a); };
  // In stretches, so that the second pass finds them in the cache.
  constexpr int64_t kStretch = 4096;
  for (int64_t i = 0; i < count; i += kStretch) {
    low = hn::ReduceMin(Tag(), Fold(x + i, std::min(kStretch, count - i), low, lower));
    high = hn::ReduceMax(Tag(), Fold(x + i, std::min(kStretch, count - i), high, higher));
  }
}

// Of kSide x kSide elements. Each round interleaves the first half of the rows with the second.
template <int kSide>
HWY_INLINE void TransposeSquare(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride) {
  const hn::FixedTag<float, kSide> tag;
  hn::Vec<decltype(tag)> rows[2][kSide];
  Unrolled<kSide>([&](auto i)
                      TENON_INLINE { rows[0][i] = hn::LoadU(tag, from + i * from_stride); });
  constexpr int kRounds = std::countr_zero(unsigned{kSide});
  Unrolled<kRounds * kSide / 2>([&](auto n) TENON_INLINE {
    constexpr int kRound = n / (kSide / 2);
    constexpr int kRow = n % (kSide / 2);
    const auto upper = rows[kRound % 2][kRow];
    const auto lower = rows[kRound % 2][kRow + kSide / 2];
    rows[1 - kRound % 2][2 * kRow] = hn::InterleaveWholeLower(tag, upper, lower);
    rows[1 - kRound % 2][2 * kRow + 1] = hn::InterleaveWholeUpper(tag, upper, lower);
  });
  Unrolled<kSide>([&](auto i)
                      TENON_INLINE { hn::StoreU(rows[kRounds % 2][i], tag, to + i * to_stride); });
}

// The last square along each axis overlaps the one before.
template <int kSide>
void TransposeBy(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
                 int64_t to_stride) {
  // A band of rows gives whole cache lines of the result.
  constexpr int64_t kBand = 16;
  for (int64_t first = 0; first < rows; first += kBand) {
    for (int64_t column = 0; column < columns; column += kSide) {
      const int64_t j = std::min(column, columns - kSide);
      for (int64_t row = first; row < std::min(first + kBand, rows); row += kSide) {
        const int64_t i = std::min(row, rows - kSide);
        TransposeSquare<kSide>(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                               to_stride);
      }
    }
  }
}

// Three colours go last.
void InterleaveThree(const float* from, int64_t from_stride, int64_t columns, float* to) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int64_t j = std::min(column, columns - kLanes);
    const auto row = [&](int i)
                         TENON_INLINE { return hn::LoadU(Tag(), from + i * from_stride + j); };
    hn::StoreInterleaved3(row(0), row(1), row(2), Tag(), to + 3 * j);
  }
}

void TransposeRows(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
                   int64_t to_stride) {
  // Only AVX-512 interleaves whole vectors in one step.
  constexpr int kLargeSide = kLanes == 16 ? 16 : 4;
  const int64_t side = std::min(rows, columns);
  if (side >= kLargeSide)
    return TransposeBy<kLargeSide>(from, from_stride, rows, columns, to, to_stride);
  if (side >= 4) return TransposeBy<4>(from, from_stride, rows, columns, to, to_stride);
  if (rows == 3 && to_stride == 3 && columns >= kLanes)
    return InterleaveThree(from, from_stride, columns, to);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j)
      std::memcpy(to + j * to_stride + i, from + i * from_stride + j, sizeof(float));
  }
}

void PadRows(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
             int64_t to_stride) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < to_stride; j += kLanes) {
      const Vec part = j < columns ? LoadSome(from + i * from_stride + j, columns - j) : Splat(0);
      StoreSome(part, to + i * to_stride + j, to_stride - j);
    }
  }
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(QuantizeRow);
HWY_EXPORT(DequantizeRow);
HWY_EXPORT(CentreRow);
HWY_EXPORT(EncloseRow);
HWY_EXPORT(TransposeRows);
HWY_EXPORT(PadRows);
HWY_EXPORT(WidenRow);
HWY_EXPORT(NarrowRow);
HWY_EXPORT(CopyByteRows);

void Quantize(const float* x, std::byte* y, int64_t count, const ByteQuantization& params) {
  HWY_DYNAMIC_DISPATCH(QuantizeRow)(x, y, count, params);
}
void Dequantize(const std::byte* x, float* y, int64_t count, const ByteQuantization& params) {
  HWY_DYNAMIC_DISPATCH(DequantizeRow)(x, y, count, params);
}
void Centre(const std::byte* x, int16_t* y, int64_t count, const ByteQuantization& params) {
  HWY_DYNAMIC_DISPATCH(CentreRow)(x, y, count, params);
}
void Widen(const void* halves, float* y, int64_t count) {
  HWY_DYNAMIC_DISPATCH(WidenRow)(static_cast<const hwy::float16_t*>(halves), y, count);
}
void Narrow(const float* x, void* halves, int64_t count) {
  HWY_DYNAMIC_DISPATCH(NarrowRow)(x, static_cast<hwy::float16_t*>(halves), count);
}
void CopyRows(const std::byte* from, int64_t from_stride, int64_t rows, int64_t bytes,
              std::byte* to, int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(CopyByteRows)(reinterpret_cast<const uint8_t*>(from), from_stride, rows,
                                     bytes, reinterpret_cast<uint8_t*>(to), to_stride);
}
void Enclose(const float* x, int64_t count, float& low, float& high) {
  HWY_DYNAMIC_DISPATCH(EncloseRow)(x, count, low, high);
}
void Transpose(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
               int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(TransposeRows)(static_cast<const float*>(from), from_stride, rows, columns,
                                      static_cast<float*>(to), to_stride);
}
void CopyPadded(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
                int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(PadRows)(static_cast<const float*>(from), from_stride, rows, columns,
                                static_cast<float*>(to), to_stride);
}

}  // namespace tenon::core::simd
#endif
