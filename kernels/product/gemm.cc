#include "kernels/product/gemm.h"

#include <algorithm>
#include <utility>

#include "graph/operators/axes.h"
#include "graph/operators/size.h"
#include "kernels/simd/conversion.h"
#include "kernels/simd/dot_product.h"

namespace tenon::core {
namespace {

using simd::kCellBytes;

// A block of rows stays in the L2 cache while the panels pass through, each summed to its full
// depth. So every weight is read in order, and every output is written once.
constexpr int64_t kBlockBytes = int64_t{256} << 10;
constexpr int64_t kMinBlockRows = 48;
constexpr int64_t kMaxBlockRows = 216;

// A longer sum is made in parts, which bounds its rounding error.
constexpr int64_t kMaxTerms = 4096;

int64_t BlockRows(const Left& a, const PackedRight& b) {
  // If the weights stay in the cache anyway, it is better to finish whole rows of the output soon.
  if (b.bytes() <= kBlockBytes / 2) return kMinBlockRows;
  const int64_t row_bytes = Max(Min(a.terms.depth() * kCellBytes, a.strides.back()), 1);
  return std::clamp(kBlockBytes / row_bytes, kMinBlockRows, kMaxBlockRows);
}

void LocateRows(const Left& a, int64_t first, absl::Span<int64_t> offsets) {
  const size_t last = a.counts.size() - 1;
  const int64_t step = a.strides[last];
  for (int64_t done = 0; done < std::ssize(offsets);) {
    int64_t offset = 0;
    int64_t rest = first + done;
    const int64_t run = Min(a.counts[last] - rest % a.counts[last], std::ssize(offsets) - done);
    for (size_t axis = last + 1; axis-- > 0 && rest > 0; rest /= a.counts[axis]) {
      offset += rest % a.counts[axis] * a.strides[axis];
    }
    for (int64_t i = 0; i < run; ++i) offsets[done++] = offset + i * step;
  }
}

struct Range {
  // Part `i` of `parts` nearly equal ones, cut at multiples of `unit`.
  static Range Part(int64_t length, int64_t unit, int64_t i, int64_t parts) {
    const auto cut = [&](int64_t at) {
      return Min(CeilDiv(length, unit) * at / parts * unit, length);
    };
    return {cut(i), cut(i + 1)};
  }
  int64_t size() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

int64_t StripWidth(int64_t rows, const PackedRight& b) {
  return b.layout() == PackedRight::kCompressed ? simd::PanelWidth() : simd::StripWidth(rows);
}

// Each part but the last leaves its scaled sums in the output, as the residual of the next.
void MultiplyInParts(simd::Strip strip, const simd::Epilogue& y) {
  const int64_t terms = strip.a.terms.length;
  simd::Epilogue last = y;
  simd::Epilogue partial{
      .y = y.y, .stride = y.stride, .column_scales = y.column_scales, .scale = y.scale};
  for (int64_t done = 0; done < terms; done += kMaxTerms) {
    strip.a.terms.length = Min(kMaxTerms, terms - done);
    partial.residual = last.residual;
    simd::MultiplyStrip(strip, done + kMaxTerms < terms ? partial : last);
    last.residual = static_cast<const float*>(y.y);
    strip.a.data += strip.a.terms.length * kCellBytes;
    strip.b.data += strip.a.terms.length * strip.b.row_bytes;
  }
}

void MultiplyBlock(const Left& a, const PackedRight& b, Range rows, Range columns,
                   const simd::Epilogue& y) {
  int64_t offsets[kMaxBlockRows];
  const absl::Span<int64_t> starts(offsets, rows.size());
  LocateRows(a, rows.begin, starts);
  simd::Strip strip{b.arithmetic(), {a.data, starts, a.terms}};
  strip.corrections = b.corrections();
  strip.joins_cells = b.joins_cells();
  strip.place = {.kind = IsOfIntegers(b.arithmetic()) ? simd::Sums::kIntegers : simd::Sums::kFloats,
                 .first_row = rows.begin,
                 .rows = rows.size(),
                 .first_column = columns.begin,
                 .columns = columns.size(),
                 .column_sums = b.column_sums(),
                 .left_zero = a.zero};
  if (b.layout() == PackedRight::kColumns) {
    const simd::Panels first = b.From(columns.begin);
    return simd::MultiplyDots(strip.a, reinterpret_cast<const float*>(first.data),
                              first.panel_bytes / kCellBytes, strip.place, y);
  }
  const int64_t width = StripWidth(rows.size(), b);
  const int64_t depth = b.layout() == PackedRight::kCompressed ? b.format().Padded(b.depth()) : 0;
  const Bytes expanded = depth > 0 ? Borrow(depth * width, kCellBytes) : nullptr;
  const bool is_long = a.terms.length > kMaxTerms && a.terms.segments.size() == 1 &&
                       !IsOfIntegers(b.arithmetic()) && y.dtype == DType::kFloat;
  simd::Panels next = b.From(columns.begin);
  for (int64_t j = columns.begin; j < columns.end; j += width) {
    strip.b = std::exchange(next, b.From(j + width < b.columns() ? j + width : 0));
    strip.next = next.data;
    strip.place.first_column = j;
    strip.place.columns = Min(width, columns.end - j);
    if (expanded) {
      simd::Expand(b.format(), strip.b.data, depth, reinterpret_cast<float*>(expanded.get()));
      strip.b.data = expanded.get();
    }
    if (is_long) {
      MultiplyInParts(strip, y);
    } else {
      simd::MultiplyStrip(strip, y);
    }
  }
}

// The rows of `a`, each filled up with zeros to whole blocks.
Scratch<float> PaddedRows(const Matrix& a, Range rows, int64_t depth) {
  Scratch<float> padded(rows.size() * depth);
  simd::CopyPadded(a.data + rows.begin * a.row_stride, a.row_stride, rows.size(), a.columns,
                   padded.data(), depth);
  return padded;
}

// Calls multiply(panel, place) for each panel of a compressed operand.
void ForEachPanel(const PackedRight& b, Range rows, ThreadPool& pool,
                  absl::FunctionRef<void(const std::byte*, const simd::Sums&)> multiply) {
  const int64_t width = simd::PanelWidth();
  const int64_t cost = b.From(0).panel_bytes * (rows.size() + 2) / 16;
  pool.ParallelFor(CeilDiv(b.columns(), width), cost, [&](int64_t begin, int64_t end) {
    for (int64_t j = begin * width; j < end * width; j += width) {
      multiply(b.From(j).data, {.kind = simd::Sums::kFloats,
                                .first_row = rows.begin,
                                .rows = rows.size(),
                                .first_column = j,
                                .columns = Min(width, b.columns() - j)});
    }
  });
}

}  // namespace

Left Left::Of(const void* data, int64_t rows, int64_t stride, int64_t length) {
  static constexpr int64_t kOneSegment[] = {0};
  return {static_cast<const std::byte*>(data), {rows}, {stride}, {kOneSegment, length}};
}

void Multiply(const Left& a, const PackedRight& b, const simd::Epilogue& y, ThreadPool& pool) {
  const int64_t rows = Product(a.counts);
  if (rows == 0 || b.columns() == 0) return;
  const int64_t width = StripWidth(rows, b);
  const int64_t tiles = CeilDiv(rows, simd::kTileRows);
  int64_t row_parts = CeilDiv(tiles, BlockRows(a, b) / simd::kTileRows);
  int64_t column_parts = 1;
  // Threads share out the larger operand, and each reads all of the other.
  if (const int64_t threads = pool.threads(); threads > 1 && rows > b.columns()) {
    row_parts = Min(CeilDiv(row_parts, threads) * threads, tiles);
  } else if (threads > 1) {
    column_parts = Min(4 * threads, CeilDiv(b.columns(), width));
  }
  const int64_t tasks = row_parts * column_parts;
  const int64_t cost =
      Max(rows, simd::kTileRows) * b.columns() / tasks * (a.terms.depth() + 8) / 16;
  pool.ParallelFor(tasks, cost, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      MultiplyBlock(a, b, Range::Part(rows, simd::kTileRows, task / column_parts, row_parts),
                    Range::Part(b.columns(), width, task % column_parts, column_parts), y);
    }
  });
}

void Multiply(const Matrix& a, const PackedRight& b, const simd::Epilogue& y, ThreadPool& pool) {
  if (a.column_stride != 1) {
    const Scratch<float> rows(a.rows * a.columns);
    simd::Transpose(a.data, a.column_stride, a.columns, a.rows, rows.data(), a.columns);
    return Multiply(Matrix::Of(rows.data(), a.rows, a.columns), b, y, pool);
  }
  if (b.layout() != PackedRight::kCompressed || a.rows == 0 || a.rows > simd::kMaxDecodingRows)
    return Multiply(Left::Of(a.data, a.rows, a.row_stride * kCellBytes, a.columns), b, y, pool);
  const int64_t depth = b.format().Padded(b.depth());
  const Scratch<float> rows = PaddedRows(a, {0, a.rows}, depth);
  ForEachPanel(b, {0, a.rows}, pool, [&](const std::byte* panel, const simd::Sums& place) {
    simd::MultiplyDecoding(rows.data(), b.format(), panel, depth, place, y);
  });
}

void MultiplyRounded(const Matrix& a, const PackedRight& b, const simd::Epilogue& y,
                     ThreadPool& pool) {
  const simd::Compression& format = b.format();
  if (b.layout() != PackedRight::kCompressed || !simd::CanMultiplyQuantized(format) ||
      a.column_stride != 1 || a.columns == 0)
    return Multiply(a, b, y, pool);
  const int64_t depth = format.Padded(b.depth());
  const int64_t groups = depth / format.group_size();
  const int64_t parts = CeilDiv(a.rows, Max(kBlockBytes / depth, kMinBlockRows));
  for (int64_t part = 0; part < parts; ++part) {
    const Range rows = Range::Part(a.rows, 4, part, parts);
    const Scratch<int8_t> codes(rows.size() * depth);
    const Scratch<simd::QuantizedRows::Group> scales(rows.size() * groups);
    pool.ParallelFor(rows.size(), depth, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        simd::QuantizeRows(PaddedRows(a, {rows.begin + i, rows.begin + i + 1}, depth).data(), depth,
                           format, {&codes[i * depth], &scales[i * groups]});
      }
    });
    ForEachPanel(b, rows, pool, [&](const std::byte* panel, const simd::Sums& place) {
      simd::MultiplyQuantized({codes.data(), scales.data()}, format, panel, depth, place, y);
    });
  }
}

}  // namespace tenon::core
