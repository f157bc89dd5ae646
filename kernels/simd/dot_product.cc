#include "kernels/simd/dot_product.h"

#include <algorithm>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/dot_product.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

// Lane i of the result is the sum of the lanes of sums[kFirst + i].
template <int kFirst = 0, int kCount = kLanes>
HWY_INLINE Vec SumEach(const Vec (&sums)[kLanes]) {
  if constexpr (kCount == 1) {
    return sums[kFirst];
  } else {
    const Vec low = SumEach<kFirst, kCount / 2>(sums);
    const Vec high = SumEach<kFirst + kCount / 2, kCount / 2>(sums);
    return hn::Add(hn::ConcatEven(Tag(), high, low), hn::ConcatOdd(Tag(), high, low));
  }
}

// A tile has as many sums as a vector has lanes. They come out row by row.
template <int kRows, int kColumns = kLanes / kRows>
HWY_INLINE Vec DotTile(const float* const (&a)[kRows], const float* const (&b)[kColumns],
                       const Terms& terms) {
  Vec sums[kLanes];
  Unrolled<kLanes>([&](auto n) TENON_INLINE { sums[n] = Splat(0); });
  int64_t at_b = 0;
  for (const int64_t segment : terms.segments) {
    int64_t at_a = segment / kCellBytes;
    const auto add_terms = [&](int64_t count, const auto& load) TENON_INLINE {
      Vec right[kColumns];
      Unrolled<kColumns>([&](auto j) TENON_INLINE { right[j] = load(b[j] + at_b); });
      Unrolled<kRows>([&](auto i) TENON_INLINE {
        const Vec left = load(a[i] + at_a);
        Unrolled<kColumns>([&](auto j) TENON_INLINE {
          sums[i * kColumns + j] = hn::MulAdd(left, right[j], sums[i * kColumns + j]);
        });
      });
      at_a += count;
      at_b += count;
    };
    int64_t rest = terms.length;
    for (; rest >= kLanes; rest -= kLanes)
      add_terms(kLanes, [](const float* x) TENON_INLINE { return hn::LoadU(Tag(), x); });
    if (rest > 0)
      add_terms(rest, [&](const float* x) TENON_INLINE { return hn::LoadN(Tag(), x, rest); });
  }
  return SumEach(sums);
}

// A tile that reaches past the last row or column repeats it.
template <int kRows, int kColumns = kLanes / kRows>
HWY_NOINLINE void MultiplyTiles(const Rows& a, const float* b, int64_t stride, const Sums& place,
                                const Epilogue& y) {
  constexpr int64_t kStretch = 64;
  constexpr int64_t kColumnsAhead = 24;
  constexpr int64_t kMaxPrefetched = 128;
  HWY_ALIGN float cells[kRows][kStretch];
  const Finisher finish = FinisherFor(Sums::kFloats, y);
  for (int64_t first = 0; first < place.columns; first += kStretch) {
    const int64_t columns = std::min(kStretch, place.columns - first);
    for (int64_t row = 0; row < place.rows; row += kRows) {
      const float* left[kRows];
      for (int i = 0; i < kRows; ++i)
        left[i] =
            reinterpret_cast<const float*>(a.data + a.starts[std::min(row + i, place.rows - 1)]);
      // The epilogue reads whole vectors.
      for (int i = 0; i < kRows; ++i)
        hn::Store(Splat(0), Tag(), cells[i] + (columns - 1) / kLanes * kLanes);
      for (int64_t column = 0; column < columns; column += kColumns) {
        const float* right[kColumns];
        for (int j = 0; j < kColumns; ++j)
          right[j] = b + (first + std::min(column + j, columns - 1)) * stride;
        // A cache of keys is read once, in rows too short for the CPU to foresee the next.
        const int64_t ahead = first + column + kColumnsAhead;
        for (int64_t j = ahead; row == 0 && j < std::min(ahead + kColumns, place.columns); ++j) {
          for (int64_t k = 0; k < std::min(a.terms.depth(), kMaxPrefetched); k += 16)
            __builtin_prefetch(b + j * stride + k);
        }
        HWY_ALIGN float tile[kLanes];
        hn::Store(DotTile(left, right, a.terms), Tag(), tile);
        for (int i = 0; i < kRows; ++i)
          std::copy_n(tile + i * kColumns, kColumns, &cells[i][column]);
      }
      finish({reinterpret_cast<const std::byte*>(cells), Sums::kFloats, kStretch,
              place.first_row + row, std::min<int64_t>(kRows, place.rows - row),
              place.first_column + first, columns},
             y);
    }
  }
}

void MultiplyAny(const Rows& a, const float* b, int64_t stride, const Sums& place,
                 const Epilogue& y) {
  if (place.rows == 1) return MultiplyTiles<1>(a, b, stride, place, y);
  if (place.columns == 1) return MultiplyTiles<kLanes>(a, b, stride, place, y);
  MultiplyTiles<kLanes >= 8 ? 4 : 2>(a, b, stride, place, y);
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(MultiplyAny);

void MultiplyDots(const Rows& a, const float* b, int64_t stride, const Sums& place,
                  const Epilogue& y) {
  HWY_DYNAMIC_DISPATCH(MultiplyAny)(a, b, stride, place, y);
}

}  // namespace tenon::core::simd
#endif
