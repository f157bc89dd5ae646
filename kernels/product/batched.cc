#include "kernels/product/batched.h"

#include "kernels/base/dispatch.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

template <class T>
T ElementOf(const Matrices& m, int64_t offset, int64_t row, int64_t column) {
  return m.tensor
      .data<T>()[offset + (m.flipped ? column * m.rows + row : row * m.columns + column)];
}

// The product of the matrices at the offsets. Only float has a tuned path.
template <class T>
void MultiplyAt(const Matrices& a, const Matrices& b, const RowWalk::Offsets& at, Tensor& y,
                ThreadPool& pool) {
  T* out = y.mutable_data<T>() + at[2];
  if constexpr (std::is_same_v<T, float>) {
    Multiply(a.floats(at[0]), PackedRight::ForOneUse(b.floats(at[1]), a.rows), {out, b.columns},
             pool);
  } else {
    std::fill_n(out, a.rows * b.columns, 0);
    for (int64_t i = 0; i < a.rows; ++i, out += b.columns) {
      for (int64_t k = 0; k < a.columns; ++k) {
        const T left = ElementOf<T>(a, at[0], i, k);
        for (int64_t j = 0; j < b.columns; ++j) out[j] += left * ElementOf<T>(b, at[1], k, j);
      }
    }
  }
}

}  // namespace

Status MultiplyMatrices(const Matrices& a, const Matrices& b, const Shape& batch, Tensor& y,
                        ThreadPool& pool) {
  if (y.size() == 0) return OkStatus();
  const auto strides = [&](const Shape& own, int64_t matrix) {
    Ints result = BroadcastStrides(own, batch.size());
    for (int64_t& stride : result) stride *= matrix;
    return result;
  };
  const RowWalk walk(batch,
                     {strides(a.batch, a.rows * a.columns), strides(b.batch, b.rows * b.columns),
                      strides(batch, a.rows * b.columns)});
  return Dispatch(WideNumbers(), y.dtype(), [&]<class T>() {
    walk.Run(pool, (a.rows / 16 + 1) * b.rows * b.columns, [&](RowWalk::Offsets at, int64_t count) {
      for (; count > 0; --count) {
        MultiplyAt<T>(a, b, at, y, pool);
        for (int k = 0; k < 3; ++k) at[k] += walk.steps()[k];
      }
    });
    return OkStatus();
  });
}

}  // namespace tenon::core
