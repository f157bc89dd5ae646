#include "kernels/gemm.h"

#include <algorithm>
#include <new>

#include "graph/formulas/size.h"

namespace tenon::core {
namespace {

using simd::kTileRows;

// A block of the right operand stays in the L2 cache while tiles of the left one pass through L1.
constexpr int64_t kBlockDepth = 384;
constexpr int64_t kBlockColumns = 128;

constexpr std::align_val_t kCacheLine{64};

AlignedFloats AllocateFloats(int64_t count) {
  return {static_cast<float*>(::operator new(count * sizeof(float), kCacheLine)),
          [](float* data) { ::operator delete(data, kCacheLine); }};
}

int64_t RoundUp(int64_t n, int64_t unit) { return CeilDiv(n, unit) * unit; }

// Cuts a length into parts of nearly one size, at multiples of `unit`.
struct Partition {
  int64_t begin(int64_t part) const {
    return Min(CeilDiv(length, unit) * part / parts * unit, length);
  }
  int64_t size(int64_t part) const { return begin(part + 1) - begin(part); }

  int64_t length;
  int64_t unit;
  int64_t parts;
};

// Gives the panels of a patch of the right operand.
using PanelSource = absl::FunctionRef<simd::Panels(const Patch&)>;

// The driver of both products. `whole` describes the result; its `b` is not used.
void MultiplyBlocks(const simd::Block& whole, PanelSource panels, const float* bias,
                    ThreadPool& pool) {
  if (whole.rows == 0 || whole.columns == 0) return;
  const int64_t width = simd::PanelWidth();
  const int64_t threads = pool.threads();
  const Partition depths{whole.depth, 1, Max(CeilDiv(whole.depth, kBlockDepth), 1)};
  Partition columns{whole.columns, width, CeilDiv(whole.columns, kBlockColumns)};
  Partition rows{whole.rows, kTileRows, 1};
  if (columns.parts >= 4 * threads || whole.rows <= kTileRows) {
    columns.parts = Min(RoundUp(columns.parts, threads), CeilDiv(whole.columns, width));
  } else {
    rows.parts = Min(threads, CeilDiv(whole.rows, kTileRows));
  }
  const int64_t tasks = rows.parts * columns.parts;
  const int64_t cost = Max(whole.rows, kTileRows) * whole.columns / tasks * whole.depth / width;
  pool.ParallelFor(tasks, cost, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t row = rows.begin(task / columns.parts);
      const int64_t column = columns.begin(task % columns.parts);
      simd::Block block = whole;
      block.c += row * whole.c_stride + column;
      block.rows = rows.size(task / columns.parts);
      block.columns = columns.size(task % columns.parts);
      for (int64_t i = 0; bias && i < block.rows; ++i) {
        std::fill_n(block.c + i * block.c_stride, block.columns, bias[row + i]);
      }
      for (int64_t part = 0; part < depths.parts; ++part) {
        const int64_t k = depths.begin(part);
        block.depth = depths.size(part);
        block.a.data = whole.a.data + row / kTileRows * whole.a.tile_stride + k * whole.a.step;
        block.b = panels({k, block.depth, column, block.columns});
        block.accumulate = whole.accumulate || bias != nullptr || part > 0;
        simd::MultiplyBlock(block);
      }
    }
  });
}

}  // namespace

PackedRight::PackedRight(const Matrix& b)
    : depth_(b.rows),
      columns_(b.columns),
      width_(simd::PanelWidth()),
      data_(AllocateFloats(depth_ * RoundUp(columns_, width_))) {
  for (int64_t j = 0; j < columns_; j += width_) {
    float* panel = data_.get() + j * depth_;
    const int64_t count = Min(width_, columns_ - j);
    if (b.column_stride == 1) {
      simd::PackPanels(b.data + j, b.row_stride, depth_, count, panel, 0);
      continue;
    }
    for (int64_t k = 0; k < depth_; ++k) {
      for (int64_t i = 0; i < width_; ++i) {
        *panel++ = i < count ? b.data[k * b.row_stride + (j + i) * b.column_stride] : 0;
      }
    }
  }
}

simd::Panels PackedRight::At(int64_t k, int64_t column) const {
  return {data_.get() + column * depth_ + k * width_, depth_ * width_};
}

PackedLeft::PackedLeft(const Matrix& a)
    : rows_(a.rows), depth_(a.columns), data_(AllocateFloats(RoundUp(rows_, kTileRows) * depth_)) {
  for (int64_t i = 0; i < rows_; ++i) {
    float* out = data_.get() + i / kTileRows * kTileRows * depth_ + i % kTileRows;
    for (int64_t k = 0; k < depth_; ++k)
      out[k * kTileRows] = a.data[i * a.row_stride + k * a.column_stride];
  }
}

simd::LeftOperand PackedLeft::operand() const {
  return {data_.get(), kTileRows * depth_, 1, kTileRows};
}

void Multiply(const Matrix& a, const PackedRight& b, float* c, bool accumulate, ThreadPool& pool) {
  const simd::LeftOperand left{a.data, kTileRows * a.row_stride, a.row_stride, a.column_stride};
  MultiplyBlocks(
      {left, {}, c, b.columns(), a.rows, b.columns(), a.columns, accumulate},
      [&](const Patch& patch) { return b.At(patch.k, patch.column); }, nullptr, pool);
}

void Multiply(const PackedLeft& a, PatchPacker b, int64_t columns, const float* bias, float* c,
              ThreadPool& pool) {
  const auto pack = [&](const Patch& patch) {
    thread_local const AlignedFloats scratch = AllocateFloats(kBlockDepth * kBlockColumns);
    b(patch, scratch.get());
    return simd::Panels{scratch.get(), patch.depth * simd::PanelWidth()};
  };
  MultiplyBlocks({a.operand(), {}, c, columns, a.rows(), columns, a.depth(), false}, pack, bias,
                 pool);
}

}  // namespace tenon::core
