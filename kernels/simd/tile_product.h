// The innermost part of every product, in the widest instruction set that the CPU has.
//
// Operands are made of 4-byte cells. A cell is a float, or several integers that count as so many
// steps of the sum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "kernels/simd/epilogue.h"

namespace tenon::core::simd {

inline constexpr int64_t kCellBytes = 4;
// A tile of sums stays in registers. It has up to this many rows.
inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kMaxPanelWidth = 32;

// The right operand is cut into panels of this many columns.
int64_t PanelWidth();

enum class Arithmetic : uint8_t {
  kFloats,  // sums[i][j] += a[i][k] * b[k][j]
  kInt16,   // the same over pairs of int16, into int32
  kInt8,    // the same over four uint8 on the left and four int8 on the right
};

// Only then may kInt8 be used.
bool HasInt8Products();
// Whether kInt8 adds neighbouring products in int16, as it must without VNNI. That is exact if the
// positive ones of their weights sum to no more than this, and likewise the negative ones.
bool Int8PairsSaturate();
inline constexpr int kMaxWeightSum = 128;

// Weights that were taken out of a panel, so that no sum in int16 saturates: one more term for a
// vector of columns, which is half a panel.
struct Correction {
  int32_t segment;  // with `cell`, the term of the left operand that they multiply
  int32_t cell;
  int8_t weights[kMaxPanelWidth / 2 * kCellBytes];
};
using Corrections = std::vector<Correction>;

constexpr bool IsOfIntegers(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kInt16 || arithmetic == Arithmetic::kInt8;
}

constexpr int64_t ElementBytes(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kInt8 ? 1 : arithmetic == Arithmetic::kInt16 ? 2 : kCellBytes;
}

// The terms of one row of the left operand: segments of `length` cells, each at an offset from the
// row's start. A matrix has one segment, and a convolution has one for each row of its window.
struct Terms {
  int64_t depth() const { return std::ssize(segments) * length; }

  absl::Span<const int64_t> segments;  // in bytes
  int64_t length;
};

// Some rows of a left operand.
struct Rows {
  const std::byte* data;
  absl::Span<const int64_t> starts;  // in bytes from `data`
  Terms terms;
};

// Panels of cells. Each has a row of PanelWidth() for each term, but the last may end with the
// vector that holds the last column.
struct Panels {
  const std::byte* data;
  int64_t row_bytes;    // from one row of a panel to the next
  int64_t panel_bytes;  // from one panel to the next
};

// Some rows times some panels.
struct Strip {
  Arithmetic arithmetic;
  Rows a;
  Panels b;
  Sums place;        // in the output; of at most StripWidth() columns
  const void* next;  // as much as a panel from here on is fetched into the cache meanwhile
  const Corrections* corrections;  // for each vector of the output's columns, or null
  // Whether the pairs of cells 2i and 2i + 1 of a segment may be added in int16 too.
  bool joins_cells;
};

// A few rows cannot hide the latency of their additions, so they take several panels at once.
int64_t StripWidth(int64_t rows);

void MultiplyStrip(const Strip& strip, const Epilogue& y);

}  // namespace tenon::core::simd
