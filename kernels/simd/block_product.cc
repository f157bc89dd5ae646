#include "kernels/simd/block_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/block_product.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;

constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Tag()));
constexpr int64_t kWidth = 2 * kLanes;

HWY_INLINE Vec LoadSome(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(Tag(), from)
                         : hn::LoadN(Tag(), from, std::max<int64_t>(count, 0));
}

HWY_INLINE void StoreSome(Vec value, float* to, int64_t count) {
  if (count >= kLanes) {
    hn::StoreU(value, Tag(), to);
  } else {
    hn::StoreN(value, Tag(), to, count);
  }
}

// The loops over rows and vectors are unrolled, which is what puts `sums` in registers.
template <int kRows, int kVectors>
void MultiplyTile(const Block& block, const float* a, const float* b, float* c, int64_t columns) {
  const int64_t row_stride = block.a.row_stride;
  const int64_t step = block.a.step;
  Vec sums[kRows][kVectors];
  HWY_UNROLL(6)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(2)
    for (int v = 0; v < kVectors; ++v) sums[i][v] = hn::Zero(Tag());
  }
  HWY_UNROLL(4)
  for (int64_t k = block.depth; k > 0; --k, a += step, b += kWidth) {
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      const Vec left = hn::Set(Tag(), a[i * row_stride]);
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v) {
        sums[i][v] = hn::MulAdd(left, hn::LoadU(Tag(), b + v * kLanes), sums[i][v]);
      }
    }
  }
  HWY_UNROLL(6)
  for (int i = 0; i < kRows; ++i) {
    HWY_UNROLL(2)
    for (int v = 0; v < kVectors; ++v) {
      float* out = c + i * block.c_stride + v * kLanes;
      const int64_t count = columns - v * kLanes;
      StoreSome(block.accumulate ? hn::Add(sums[i][v], LoadSome(out, count)) : sums[i][v], out,
                count);
    }
  }
}

void MultiplyTiles(const Block& block) {
  static constexpr decltype(&MultiplyTile<1, 1>) kTiles[kTileRows][2] = {
      {MultiplyTile<1, 1>, MultiplyTile<1, 2>}, {MultiplyTile<2, 1>, MultiplyTile<2, 2>},
      {MultiplyTile<3, 1>, MultiplyTile<3, 2>}, {MultiplyTile<4, 1>, MultiplyTile<4, 2>},
      {MultiplyTile<5, 1>, MultiplyTile<5, 2>}, {MultiplyTile<6, 1>, MultiplyTile<6, 2>},
  };
  for (int64_t i = 0; i < block.rows; i += kTileRows) {
    const float* a = block.a.data + i / kTileRows * block.a.tile_stride;
    const auto& tiles = kTiles[std::min(block.rows - i, kTileRows) - 1];
    for (int64_t j = 0; j < block.columns; j += kWidth) {
      const int64_t columns = block.columns - j;
      tiles[columns > kLanes ? 1 : 0](block, a, block.b.data + j / kWidth * block.b.panel_stride,
                                      block.c + i * block.c_stride + j, columns);
    }
  }
}

void PackRows(const float* from, int64_t from_stride, int64_t depth, int64_t columns, float* to,
              int64_t panel_stride) {
  for (int64_t k = 0; k < depth; ++k, from += from_stride, to += kWidth) {
    float* out = to;
    for (int64_t j = 0; j < columns; j += kWidth, out += panel_stride) {
      hn::StoreU(LoadSome(from + j, columns - j), Tag(), out);
      hn::StoreU(LoadSome(from + j + kLanes, columns - j - kLanes), Tag(), out + kLanes);
    }
  }
}

int64_t Width() { return kWidth; }

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(MultiplyTiles);
HWY_EXPORT(PackRows);
HWY_EXPORT(Width);

int64_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(Width)(); }

void MultiplyBlock(const Block& block) { HWY_DYNAMIC_DISPATCH(MultiplyTiles)(block); }

void PackPanels(const float* from, int64_t from_stride, int64_t depth, int64_t columns, float* to,
                int64_t panel_stride) {
  HWY_DYNAMIC_DISPATCH(PackRows)(from, from_stride, depth, columns, to, panel_stride);
}

}  // namespace tenon::core::simd
#endif
