// Turns a function of elements into a kernel. The templates here hold only the innermost loop.
#pragma once

#include <type_traits>

#include "kernels/base/dispatch.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/strided.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {

// Runs `row` over the first input, into the first output.
Status MapRows(KernelContext& c, DType result,
               absl::FunctionRef<void(const void* x, void* y, int64_t count)> row);

// A stretch of two operands. One that does not move stays on its first element; at least one moves,
// or the count is 1.
struct PairRow {
  const void* a;
  const void* b;
  void* y;
  int64_t count;
  bool a_moves;
  bool b_moves;
};

// Runs `row` over two tensors that broadcast to the shape of `y`.
void ZipRows(const Tensor& a, const Tensor& b, Tensor& y, ThreadPool& pool,
             absl::FunctionRef<void(const PairRow&)> row);

// y = a op b, for floats.
void ZipFloats(simd::Operation operation, const Tensor& a, const Tensor& b, Tensor& y,
               ThreadPool& pool);

// The shape that all the inputs broadcast to.
StatusOr<Shape> BroadcastInputs(const KernelContext& c);

// y = f(x)
template <class List, class F>
Status Map(KernelContext& c, F f) {
  return Dispatch(List(), c.input(0).dtype(), [&]<class T>() {
    // Arithmetic on a small integer gives an int, which goes back into T.
    using R = std::conditional_t<std::is_same_v<decltype(f(T())), bool>, bool, T>;
    return MapRows(c, kDTypeOf<R>, [f](const void* x, void* y, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        static_cast<R*>(y)[i] = static_cast<R>(f(static_cast<const T*>(x)[i]));
      }
    });
  });
}

// y = f(a, b), into a tensor that is already made.
template <class A, class B, class R, class F>
void Zip(const Tensor& a, const Tensor& b, Tensor& y, ThreadPool& pool, F f) {
  ZipRows(a, b, y, pool, [f](const PairRow& row) {
    const auto* left = static_cast<const A*>(row.a);
    const auto* right = static_cast<const B*>(row.b);
    auto* out = static_cast<R*>(row.y);
    const int64_t count = row.count;
    if (!row.b_moves) {
      const B fixed = *right;
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<R>(f(left[i], fixed));
    } else if (!row.a_moves) {
      const A fixed = *left;
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<R>(f(fixed, right[i]));
    } else {
      for (int64_t i = 0; i < count; ++i) out[i] = static_cast<R>(f(left[i], right[i]));
    }
  });
}

// y = f(f(a, b), c)..., over all the inputs, with broadcasting. One input is copied.
template <class List, class F>
Status Combine(KernelContext& c, F f) {
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  return Dispatch(List(), c.input(0).dtype(), [&]<class T>() -> Status {
    using R = std::conditional_t<std::is_same_v<decltype(f(T(), T())), bool>, bool, T>;
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, kDTypeOf<R>, shape));
    const bool is_pair = c.num_inputs() == 2;
    if (!is_pair) CopyBroadcast(c.input(0), y, c.pool());
    for (int i = 1; i < c.num_inputs(); ++i) {
      Zip<T, T, R>(is_pair ? c.input(0) : y, c.input(i), y, c.pool(), f);
    }
    return OkStatus();
  });
}

// y = f(x), computed in doubles and converted back to the type of x.
Status MapInDoubles(KernelContext& c, absl::FunctionRef<double(double)> f);

// The same, except that floats go through vector code.
Status MapVectorized(KernelContext& c,
                     absl::FunctionRef<void(const float* x, float* y, int64_t count)> floats,
                     absl::FunctionRef<double(double)> f);

}  // namespace tenon::core
