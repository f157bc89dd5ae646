#include "kernels/math/row_sums.h"

#include "graph/operators/size.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {
namespace {

// So many stay in the L1 cache while one vector of columns after the other is summed.
constexpr int64_t kElementsAtOnce = 8192;
// A long axis is cut into so many parts, for threads to share.
constexpr int64_t kParts = 8;

// Adding by halves keeps the rounding error logarithmic.
void SumRows(const float* x, int64_t rows, int64_t columns, float* sums) {
  if (rows <= std::clamp<int64_t>(kElementsAtOnce / columns, 16, 1024))
    return simd::SumRows(x, rows, columns, sums);
  const Scratch<float> rest(columns);
  SumRows(x, rows / 2, columns, sums);
  SumRows(x + rows / 2 * columns, rows - rows / 2, columns, rest.data());
  simd::Combine(simd::Operation::kAdd, {sums}, {rest.data()}, sums, 1, columns);
}

}  // namespace

void SumMiddleAxis(const Tensor& x, bool averages, Tensor& y, ThreadPool& pool) {
  const int64_t rows = x.dim(1);
  const int64_t columns = x.dim(2);
  const auto divisor = static_cast<float>(Max(rows, 1));
  pool.ParallelFor(x.dim(0), rows * columns / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const float* matrix = x.data<float>() + i * rows * columns;
      float* sums = y.mutable_data<float>() + i * columns;
      if (rows < 16 * kParts) {
        SumRows(matrix, rows, columns, sums);
      } else {
        const Scratch<float> parts(kParts * columns);
        pool.ParallelFor(kParts, rows * columns / kParts / 4, [&](int64_t first, int64_t last) {
          for (int64_t part = first; part < last; ++part) {
            const int64_t row = rows * part / kParts;
            SumRows(matrix + row * columns, rows * (part + 1) / kParts - row, columns,
                    &parts[part * columns]);
          }
        });
        simd::SumRows(parts.data(), kParts, columns, sums);
      }
      if (averages)
        simd::Combine(simd::Operation::kDiv, {sums}, {&divisor, 0, true}, sums, 1, columns);
    }
  });
}

}  // namespace tenon::core
