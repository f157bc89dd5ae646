#include "kernels/simd/compressed_product.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#define TENON_USES_VNNI
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/compressed_product.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = 2 * kLanes;
// Weights are read once and in order. This is far enough ahead to cover the latency of memory.
constexpr int64_t kPrefetchBytes = 4096;

// Reads the rows of a panel.
class PanelReader {
 public:
  HWY_INLINE explicit PanelReader(const std::byte* panel) : at_(panel) {}

  template <class T>
  HWY_INLINE const T* Next() {
    constexpr int64_t kBytes = kWidth * sizeof(T);
    const uintptr_t ahead = reinterpret_cast<uintptr_t>(at_) + kPrefetchBytes;
    for (int64_t line = 0; line < kBytes; line += 64)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + line));  // NOLINT(*-no-int-to-ptr)
    return reinterpret_cast<const T*>(std::exchange(at_, at_ + kBytes));
  }

 private:
  const std::byte* at_;
};

struct BlockParameters {
  HWY_INLINE BlockParameters(const Compression& format, PanelReader& reader) {
    const auto* row = reader.Next<float>();
    Unrolled<2>([&](auto v) TENON_INLINE { scales[v] = hn::Load(Tag(), row + v * kLanes); });
    zeros[0] = zeros[1] = Splat(format.zero);
    if (!format.has_zeros) return;
    row = reader.Next<float>();
    Unrolled<2>([&](auto v) TENON_INLINE { zeros[v] = hn::Load(Tag(), row + v * kLanes); });
  }

  Vec scales[2];
  Vec zeros[2];
};

// Calls use(k, v, weights) for both vectors of each term, and for codes end_block(scales) after
// each block. The weights of codes are not yet scaled.
template <int kBits, class Use, class EndBlock>
HWY_INLINE void Decode(const Compression& format, const std::byte* panel, int64_t depth,
                       const Use& use, const EndBlock& end_block) {
  PanelReader reader(panel);
  if constexpr (kBits == 16) {
    const hn::Rebind<hwy::float16_t, Tag> halves;
    for (int64_t k = 0; k < depth; ++k) {
      const auto* row = reader.Next<hwy::float16_t>();
      Unrolled<2>([&](auto v) TENON_INLINE {
        use(k, v, HalvesToFloats(hn::Load(halves, row + v * kLanes)));
      });
    }
  } else {
    constexpr int kPerCell = 32 / kBits;
    const IntVec mask = hn::Set(IntTag(), (1 << kBits) - 1);
    for (int64_t k = 0; k < depth;) {
      const BlockParameters block(format, reader);
      for (const int64_t end = k + format.block_size; k < end; k += kPerCell) {
        const auto* row = reader.Next<int32_t>();
        Unrolled<2 * kPerCell>([&](auto n) TENON_INLINE {
          constexpr std::integral_constant<int, n % 2> kVector;
          const IntVec cells = hn::Load(IntTag(), row + kVector * kLanes);
          const IntVec codes = hn::And(hn::ShiftRight<n / 2 * kBits>(cells), mask);
          use(k + n / 2, kVector, hn::Sub(hn::ConvertTo(Tag(), codes), block.zeros[kVector]));
        });
      }
      end_block(k, block.scales);
    }
  }
}

template <int kBits>
void ExpandWith(const Compression& format, const std::byte* panel, int64_t depth, float* floats) {
  const auto store = [&](int64_t k, int v, Vec weights) TENON_INLINE {
    hn::Store(weights, Tag(), floats + k * kWidth + v * kLanes);
  };
  Decode<kBits>(format, panel, depth, store, [&](int64_t end, const Vec* scales) TENON_INLINE {
    for (int64_t k = end - format.block_size; k < end; ++k) {
      Unrolled<2>([&](auto v) TENON_INLINE {
        store(k, v, hn::Mul(hn::Load(Tag(), floats + k * kWidth + v * kLanes), scales[v]));
      });
    }
  });
}

void ExpandPanel(const Compression& format, const std::byte* panel, int64_t depth, float* floats) {
  const auto expand = format.bits == 16  ? ExpandWith<16>
                      : format.bits == 8 ? ExpandWith<8>
                                         : ExpandWith<4>;
  expand(format, panel, depth, floats);
}

template <int kRows>
HWY_INLINE void Clear(Vec (&sums)[kRows][2]) {
  Unrolled<2 * kRows>([&](auto n) TENON_INLINE { sums[n / 2][n % 2] = Splat(0); });
}

// A tile that is higher than `place` repeats its last row.
template <int kBits, int kRows>
void DecodingTile(const float* a, const Compression& format, const std::byte* panel, int64_t depth,
                  const Sums& place, const Epilogue& y) {
  const float* rows[kRows];
  for (int i = 0; i < kRows; ++i) rows[i] = a + std::min<int64_t>(i, place.rows - 1) * depth;
  Vec sums[kRows][2];
  Vec totals[kRows][2];
  Clear(sums);
  Clear(totals);
  Decode<kBits>(
      format, panel, depth,
      [&](int64_t k, auto v, Vec weights) TENON_INLINE {
        Unrolled<kRows>([&](auto i) TENON_INLINE {
          sums[i][v] = hn::MulAdd(Splat(rows[i][k]), weights, sums[i][v]);
        });
      },
      [&](int64_t /*end*/, const Vec* scales) TENON_INLINE {
        Unrolled<2 * kRows>([&](auto n) TENON_INLINE {
          totals[n / 2][n % 2] =
              hn::MulAdd(sums[n / 2][n % 2], scales[n % 2], totals[n / 2][n % 2]);
        });
        Clear(sums);
      });
  FinishInMemory(kBits == 16 ? sums : totals, place, y, FinisherFor(Sums::kFloats, y));
}

template <int kBits>
auto DecodingTileFor(int64_t rows) {
  return rows == 1 ? DecodingTile<kBits, 1> : DecodingTile<kBits, kMaxDecodingRows>;
}

void MultiplyFloats(const float* a, const Compression& format, const std::byte* panel,
                    int64_t depth, const Sums& place, const Epilogue& y) {
  const auto multiply = format.bits == 16  ? DecodingTileFor<16>(place.rows)
                        : format.bits == 8 ? DecodingTileFor<8>(place.rows)
                                           : DecodingTileFor<4>(place.rows);
  multiply(a, format, panel, depth, place, y);
}

// Without dot products, products of bytes are summed in pairs into int16, where those of 8-bit
// codes do not fit. A group's products of 4-bit codes all do.
bool CanQuantize(const Compression& format) {
  return format.bits == 4 || (format.bits == 8 && kHasDotProducts);
}

void QuantizeGroups(const float* a, int64_t count, const Compression& format, QuantizedRows to) {
  const int64_t size = format.group_size();
  const hn::Rebind<int8_t, Tag> bytes;
  for (int64_t first = 0; first < count;) {
    Vec peaks = Splat(0);
    Vec nans = Splat(0);
    for (int64_t k = 0; k < format.block_size; k += kLanes) {
      const Vec x = LoadSome(a + first + k, format.block_size - k);
      peaks = hn::Max(peaks, hn::Abs(x));
      nans = hn::MulAdd(x, Splat(0), nans);
    }
    const float peak = hn::ReduceMax(Tag(), peaks);
    // What is not finite makes the scale a NaN.
    const float scale = hn::AllFalse(Tag(), hn::IsNaN(nans)) ? peak / 127 : NAN;
    const Vec factor = Splat(peak > 1e-36F ? 127 / peak : 0);
    for (const int64_t end = first + format.block_size; first < end; first += size) {
      IntVec sums = hn::Zero(IntTag());
      for (int64_t k = 0; k < size; k += kLanes) {
        const IntVec codes = hn::NearestInt(hn::Mul(LoadSome(a + first + k, size - k), factor));
        sums = hn::Add(sums, codes);
        StoreSome(hn::DemoteTo(bytes, codes), to.codes + first + k, size - k);
      }
      *to.groups++ = {scale, static_cast<float>(hn::ReduceSum(IntTag(), sums))};
    }
  }
  if (format.bits != 4) return;
  // The low halves of a cell's bytes are its even terms, and the high halves its odd ones.
  const hn::FixedTag<int8_t, 8> cell;
  const hn::Half<decltype(cell)> half;
  for (int8_t* codes = to.codes; codes < to.codes + count; codes += 8) {
    const auto all = hn::LoadU(cell, codes);
    hn::StoreU(hn::LowerHalf(half, hn::ConcatEven(cell, all, all)), half, codes);
    hn::StoreU(hn::LowerHalf(half, hn::ConcatOdd(cell, all, all)), half, codes + 4);
  }
}

// Adds the products of four codes in each lane and four int8. Without dot products, a lane of
// `sums` is two int16 until Widened adds them.
HWY_INLINE IntVec AddQuads(IntVec sums, IntVec codes, const int8_t* left) {
  int32_t cell = 0;
  std::memcpy(&cell, left, sizeof(cell));
  const auto a = hn::BitCast(hn::ScalableTag<int8_t>(), hn::Set(IntTag(), cell));
  const auto b = hn::BitCast(hn::ScalableTag<uint8_t>(), codes);
  if constexpr (kHasDotProducts) {
    sums = hn::SumOfMulQuadAccumulate(IntTag(), b, a, sums);
  } else {
    const hn::ScalableTag<int16_t> pairs;
    sums = hn::BitCast(IntTag(),
                       hn::Add(hn::BitCast(pairs, sums), hn::SatWidenMulPairwiseAdd(pairs, b, a)));
  }
  return KeptInRegister(sums);
}

HWY_INLINE IntVec Widened(IntVec sums) {
  const hn::ScalableTag<int16_t> pairs;
  if constexpr (kHasDotProducts) return sums;
  return hn::WidenMulPairwiseAdd(IntTag(), hn::BitCast(pairs, sums), hn::Set(pairs, 1));
}

// kGroup is the size of a group, or 0 if only the format knows it.
template <int kBits, int kRows, int kGroup>
HWY_NOINLINE void QuantizedTile(const QuantizedRows a, const Compression& given,
                                const std::byte* panel, int64_t depth, const Sums& place,
                                const Epilogue& y) {
  const Compression format = given;
  const int64_t size = kGroup > 0 ? kGroup : format.group_size();
  const int64_t groups = depth / size;
  const IntVec low_halves = hn::Set(IntTag(), 0x0F0F0F0F);
  PanelReader reader(panel);
  Vec totals[kRows][2];
  Clear(totals);
  const int8_t* left = a.codes;
  for (const QuantizedRows::Group* group = a.groups; group != a.groups + groups;) {
    const BlockParameters block(format, reader);
    for (const int8_t* end = left + format.block_size; left != end; left += size, ++group) {
      IntVec sums[kRows][2];
      Unrolled<2 * kRows>([&](auto n) TENON_INLINE { sums[n / 2][n % 2] = hn::Zero(IntTag()); });
      const auto add = [&](const auto& codes, int64_t k) TENON_INLINE {
        const IntVec right[] = {codes(0), codes(1)};
        Unrolled<2 * kRows>([&](auto n) TENON_INLINE {
          sums[n / 2][n % 2] = AddQuads(sums[n / 2][n % 2], right[n % 2], left + n / 2 * depth + k);
        });
      };
      HWY_UNROLL(4)
      for (int64_t k = 0; k < size; k += 32 / kBits) {
        const auto* row = reader.Next<int32_t>();
        const auto cells = [&](int v) TENON_INLINE { return hn::Load(IntTag(), row + v * kLanes); };
        if constexpr (kBits == 8) {
          add(cells, k);
        } else {
          add([&](int v) TENON_INLINE { return hn::And(cells(v), low_halves); }, k);
          add([&](int v) TENON_INLINE { return hn::And(hn::ShiftRight<4>(cells(v)), low_halves); },
              k + 4);
        }
      }
      Unrolled<2 * kRows>([&](auto n) TENON_INLINE {
        const QuantizedRows::Group& own = group[n / 2 * groups];
        const Vec sum = hn::ConvertTo(Tag(), Widened(sums[n / 2][n % 2]));
        totals[n / 2][n % 2] =
            hn::MulAdd(hn::NegMulAdd(block.zeros[n % 2], Splat(own.sum), sum),
                       hn::Mul(block.scales[n % 2], Splat(own.scale)), totals[n / 2][n % 2]);
      });
    }
  }
  FinishInMemory(totals, place, y, FinisherFor(Sums::kFloats, y));
}

template <int kRows>
auto QuantizedTileFor(const Compression& format) {
  if constexpr (kHasDotProducts) {
    if (format.bits == 8) return QuantizedTile<8, kRows, 0>;
  }
  return format.group_size() == 32 ? QuantizedTile<4, kRows, 32> : QuantizedTile<4, kRows, 0>;
}

void MultiplyCodes(QuantizedRows a, const Compression& format, const std::byte* panel,
                   int64_t depth, const Sums& place, const Epilogue& y) {
  constexpr int kRows = 4;
  const int64_t groups = depth / format.group_size();
  Sums tile = place;
  for (int64_t left = place.rows; left > 0; left -= tile.rows, tile.first_row += tile.rows) {
    tile.rows = left >= kRows ? kRows : 1;
    const auto multiply =
        left >= kRows ? QuantizedTileFor<kRows>(format) : QuantizedTileFor<1>(format);
    multiply(a, format, panel, depth, tile, y);
    a = {a.codes + tile.rows * depth, a.groups + tile.rows * groups};
  }
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(ExpandPanel);
HWY_EXPORT(MultiplyFloats);
HWY_EXPORT(CanQuantize);
HWY_EXPORT(QuantizeGroups);
HWY_EXPORT(MultiplyCodes);

void Expand(const Compression& format, const std::byte* panel, int64_t depth, float* floats) {
  HWY_DYNAMIC_DISPATCH(ExpandPanel)(format, panel, depth, floats);
}
void MultiplyDecoding(const float* a, const Compression& format, const std::byte* panel,
                      int64_t depth, const Sums& place, const Epilogue& y) {
  HWY_DYNAMIC_DISPATCH(MultiplyFloats)(a, format, panel, depth, place, y);
}
bool CanMultiplyQuantized(const Compression& format) {
  return HWY_DYNAMIC_DISPATCH(CanQuantize)(format);
}
void QuantizeRows(const float* a, int64_t count, const Compression& format, QuantizedRows to) {
  HWY_DYNAMIC_DISPATCH(QuantizeGroups)(a, count, format, to);
}
void MultiplyQuantized(QuantizedRows a, const Compression& format, const std::byte* panel,
                       int64_t depth, const Sums& place, const Epilogue& y) {
  HWY_DYNAMIC_DISPATCH(MultiplyCodes)(a, format, panel, depth, place, y);
}

}  // namespace tenon::core::simd
#endif
