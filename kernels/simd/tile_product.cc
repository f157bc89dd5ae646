#include "kernels/simd/tile_product.h"

#include <algorithm>
#include <cstring>

#define TENON_USES_VNNI
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/tile_product.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectorBytes = kLanes * kCellBytes;
constexpr int64_t kWidth = 2 * kLanes;
constexpr int64_t kPanelRowBytes = kWidth * kCellBytes;
static_assert(kWidth <= kMaxPanelWidth);

constexpr int64_t PanelsAtOnce(int64_t rows) { return rows == 1 ? 4 : rows <= 3 ? 2 : 1; }

constexpr int kUnrolled = 4;

constexpr bool kPairsSaturate = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
constexpr bool kMultipliesBytes = kHasDotProducts || kPairsSaturate;

// The address may lie past the last panel, which a pointer may not.
HWY_INLINE void PrefetchToL2(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

template <class T>
HWY_INLINE auto Load(const std::byte* from) {
  return hn::LoadU(hn::ScalableTag<T>(), reinterpret_cast<const T*>(from));
}

template <class T>
HWY_INLINE auto Broadcast(const std::byte* from) {
  T cell;
  std::memcpy(&cell, from, sizeof(cell));
  return hn::Set(hn::ScalableTag<T>(), cell);
}

// The products of uint8 and int8, added two by two in int16.
[[maybe_unused]] HWY_INLINE auto MultiplyPairs(IntVec a, IntVec b) {
  return hn::SatWidenMulPairwiseAdd(hn::ScalableTag<int16_t>(),
                                    hn::BitCast(hn::ScalableTag<uint8_t>(), a),
                                    hn::BitCast(hn::ScalableTag<int8_t>(), b));
}

template <class V>
HWY_INLINE IntVec AddPairs(IntVec sum, V pairs) {
  return hn::Add(sum, hn::WidenMulPairwiseAdd(IntTag(), pairs, hn::Set(hn::DFromV<V>(), 1)));
}

template <Arithmetic kArithmetic>
HWY_INLINE IntVec AccumulateIntegers(IntVec sum, IntVec a, IntVec b) {
  const IntTag tag;
  const hn::ScalableTag<int16_t> halves;
  if constexpr (kArithmetic == Arithmetic::kInt8 && kHasDotProducts) {
    return hn::SumOfMulQuadAccumulate(tag, hn::BitCast(hn::ScalableTag<uint8_t>(), a),
                                      hn::BitCast(hn::ScalableTag<int8_t>(), b), sum);
  } else if constexpr (kArithmetic == Arithmetic::kInt8) {
    return AddPairs(sum, MultiplyPairs(a, b));
  } else if constexpr (HWY_TARGET == HWY_AVX3_DL) {
    IntVec unused = hn::Zero(tag);
    return hn::ReorderWidenMulAccumulate(tag, hn::BitCast(halves, a), hn::BitCast(halves, b), sum,
                                         unused);
  } else {
    return hn::Add(sum,
                   hn::WidenMulPairwiseAdd(tag, hn::BitCast(halves, a), hn::BitCast(halves, b)));
  }
}

// sum + a * b, where `a` is one cell.
template <Arithmetic kArithmetic, class V>
HWY_INLINE V Accumulate(V sum, const std::byte* a, V b) {
  if constexpr (kArithmetic == Arithmetic::kFloats) {
    return hn::MulAdd(Broadcast<float>(a), b, sum);
  } else {
    return KeptInRegister(AccumulateIntegers<kArithmetic>(sum, Broadcast<int32_t>(a), b));
  }
}

// Consecutive tiles of one height. Each has a share of the next panel to fetch.
struct Tiles {
  int64_t first_row;  // in the strip
  int64_t count;
  uintptr_t ahead;
  int64_t ahead_step;
  Finisher finish;
};

// The rows that the epilogue will touch are too far apart for the CPU to foresee.
template <int kRows, int kVectors>
HWY_INLINE void PrefetchOutput(const Sums& place, const Epilogue& y) {
  const int64_t corner = place.first_row * y.stride + place.first_column;
  const auto prefetch = [&](const void* data, int64_t bytes) TENON_INLINE {
    Unrolled<kRows>([&](auto i) TENON_INLINE {
      const auto* row = static_cast<const std::byte*>(data) + (corner + i * y.stride) * bytes;
      if constexpr (kVectors * kVectorBytes > 64) __builtin_prefetch(row);
      __builtin_prefetch(row + (place.columns - 1) * bytes);
    });
  };
  prefetch(y.y, y.element_bytes());
  if (y.residual) prefetch(y.residual, sizeof(float));
}

template <int kRows, int kVectors>
HWY_INLINE void Correct(const Strip& strip, const int64_t* starts,
                        IntVec (&sums)[kRows][kVectors]) {
  Unrolled<kVectors>([&](auto j) TENON_INLINE {
    for (const Correction& term : strip.corrections[strip.place.first_column / kLanes + j]) {
      const std::byte* a =
          strip.a.data + strip.a.terms.segments[term.segment] + term.cell * kCellBytes;
      const IntVec b = Load<int32_t>(reinterpret_cast<const std::byte*>(term.weights));
      Unrolled<kRows>([&](auto i) TENON_INLINE {
        sums[i][j] = Accumulate<Arithmetic::kInt8>(sums[i][j], a + starts[i], b);
      });
    }
  });
}

template <Arithmetic kArithmetic, int kRows, int kVectors>
HWY_NOINLINE void MultiplyTiles(const Strip& strip, const Tiles& tiles, const Epilogue& y) {
  using Sum = std::conditional_t<IsOfIntegers(kArithmetic), int32_t, float>;
  // Only the tiles that do most of the work are worth the code.
  constexpr bool kIsTuned = kRows >= kTileRows - 1;
  const hn::ScalableTag<Sum> tag;
  const int64_t end = strip.a.terms.length * kCellBytes;
  const int64_t row_bytes = strip.b.row_bytes;
  const int64_t panel_bytes = strip.b.panel_bytes;
  const int64_t ahead_step = tiles.ahead_step;
  const bool fits_registers = FitsRegisters(y, strip.place.columns);
  uintptr_t ahead = tiles.ahead;
  const int64_t* starts = strip.a.starts.data() + tiles.first_row;
  Sums place = strip.place;
  place.first_row += tiles.first_row;
  place.rows = kRows;
  for (int64_t tile = 0; tile < tiles.count; ++tile, starts += kRows, place.first_row += kRows) {
    if constexpr (kIsTuned) PrefetchOutput<kRows, kVectors>(place, y);
    decltype(hn::Zero(tag)) sums[kRows][kVectors];
    Unrolled<kRows * kVectors>(
        [&](auto n) TENON_INLINE { sums[n / kVectors][n % kVectors] = hn::Zero(tag); });
    const std::byte* b = strip.b.data;
    for (const int64_t segment : strip.a.terms.segments) {
      const std::byte* a[kRows];
      Unrolled<kRows>([&](auto i) TENON_INLINE { a[i] = strip.a.data + starts[i] + segment; });
      const auto add_terms = [&](int64_t k) TENON_INLINE {
        Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
          constexpr int kVector = n % kVectors;
          auto& sum = sums[n / kVectors][kVector];
          const auto right = Load<Sum>(b + kVector / 2 * panel_bytes + kVector % 2 * kVectorBytes);
          sum = Accumulate<kArithmetic>(sum, a[n / kVectors] + k, right);
        });
        b += row_bytes;
      };
      int64_t k = 0;
      if constexpr (kIsTuned && kArithmetic == Arithmetic::kInt8 && kPairsSaturate) {
        const int64_t joined = strip.joins_cells ? end - 2 * kCellBytes : -1;
        HWY_UNROLL(1)
        for (; k <= joined; k += 2 * kCellBytes, b += 2 * row_bytes) {
          PrefetchToL2(ahead += 2 * ahead_step);
          Unrolled<kRows * kVectors>([&](auto n) TENON_INLINE {
            const auto pairs = [&](int64_t cell) TENON_INLINE {
              return MultiplyPairs(
                  Broadcast<int32_t>(a[n / kVectors] + k + cell * kCellBytes),
                  Load<int32_t>(b + cell * row_bytes + n % kVectors * kVectorBytes));
            };
            auto& sum = sums[n / kVectors][n % kVectors];
            sum = KeptInRegister(AddPairs(sum, hn::Add(pairs(0), pairs(1))));
          });
        }
      } else if constexpr (kIsTuned) {
        for (; k <= end - kUnrolled * kCellBytes; k += kUnrolled * kCellBytes) {
          PrefetchToL2(ahead += kUnrolled * ahead_step);
          Unrolled<kUnrolled>([&](auto u) TENON_INLINE { add_terms(k + u * kCellBytes); });
        }
      }
      HWY_UNROLL(1)
      for (; k != end; k += kCellBytes) {
        PrefetchToL2(ahead += ahead_step);
        add_terms(k);
      }
    }
    if constexpr (kArithmetic == Arithmetic::kInt8 && kPairsSaturate) {
      if (strip.corrections) Correct(strip, starts, sums);
    }
    if constexpr (kArithmetic == Arithmetic::kFloats && kRows >= kTileRows - 2) {
      if (fits_registers) {
        FinishInRegisters(sums, kRows, place, y);
        continue;
      }
    }
    FinishInMemory(sums, place, y, tiles.finish);
  }
}

template <Arithmetic kArithmetic, int kRows>
void MultiplyRows(const Strip& strip, const Tiles& tiles, const Epilogue& y) {
  constexpr int64_t kPanels = PanelsAtOnce(kRows);
  const int64_t columns = strip.place.columns;
  if (columns <= kLanes) {
    MultiplyTiles<kArithmetic, kRows, 1>(strip, tiles, y);
  } else if (columns <= kWidth) {
    MultiplyTiles<kArithmetic, kRows, 2>(strip, tiles, y);
  } else if (columns > kPanels * kWidth - kLanes) {
    MultiplyTiles<kArithmetic, kRows, 2 * kPanels>(strip, tiles, y);
  } else {
    Strip panel = strip;
    for (int64_t j = 0; j < columns; j += kWidth) {
      panel.b.data = strip.b.data + j / kWidth * strip.b.panel_bytes;
      panel.place.first_column = strip.place.first_column + j;
      panel.place.columns = std::min(kWidth, columns - j);
      MultiplyRows<kArithmetic, kRows>(panel, tiles, y);
    }
  }
}

template <Arithmetic kArithmetic>
void MultiplyWith(const Strip& strip, const Epilogue& y) {
  static constexpr decltype(&MultiplyRows<kArithmetic, 1>) kByRows[kTileRows] = {
      MultiplyRows<kArithmetic, 1>, MultiplyRows<kArithmetic, 2>, MultiplyRows<kArithmetic, 3>,
      MultiplyRows<kArithmetic, 4>, MultiplyRows<kArithmetic, 5>, MultiplyRows<kArithmetic, 6>};
  const auto rows = static_cast<int>(strip.a.starts.size());
  const int count = (rows + int{kTileRows} - 1) / int{kTileRows};
  // Tiles are of nearly one height, since a low one is slow.
  const int height = rows / count;
  const int higher = rows % count;
  Tiles tiles{0, higher, reinterpret_cast<uintptr_t>(strip.next),
              (int{kPanelRowBytes} + count - 1) / count, FinisherFor(strip.place.kind, y)};
  if (higher > 0) kByRows[height](strip, tiles, y);
  tiles.first_row = int64_t{higher} * (height + 1);
  tiles.count = count - higher;
  tiles.ahead += higher * strip.a.terms.depth() * tiles.ahead_step;
  kByRows[height - 1](strip, tiles, y);
}

void MultiplyAny(const Strip& strip, const Epilogue& y) {
  switch (strip.arithmetic) {
    case Arithmetic::kFloats:
      return MultiplyWith<Arithmetic::kFloats>(strip, y);
    case Arithmetic::kInt16:
      return MultiplyWith<Arithmetic::kInt16>(strip, y);
    case Arithmetic::kInt8:
      if constexpr (kMultipliesBytes) MultiplyWith<Arithmetic::kInt8>(strip, y);
      return;
  }
}

bool MultipliesBytes() { return kMultipliesBytes; }
bool PairsSaturate() { return kPairsSaturate; }

int64_t WidthFor(int64_t rows) { return PanelsAtOnce(rows) * kWidth; }

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(MultiplyAny);
HWY_EXPORT(MultipliesBytes);
HWY_EXPORT(PairsSaturate);
HWY_EXPORT(WidthFor);

bool HasInt8Products() { return HWY_DYNAMIC_DISPATCH(MultipliesBytes)(); }
bool Int8PairsSaturate() { return HWY_DYNAMIC_DISPATCH(PairsSaturate)(); }
int64_t StripWidth(int64_t rows) { return HWY_DYNAMIC_DISPATCH(WidthFor)(rows); }
int64_t PanelWidth() { return StripWidth(kTileRows); }
void MultiplyStrip(const Strip& strip, const Epilogue& y) {
  HWY_DYNAMIC_DISPATCH(MultiplyAny)(strip, y);
}

}  // namespace tenon::core::simd
#endif
