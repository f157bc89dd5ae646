#include "kernels/simd/arithmetic.h"

#include <limits>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/arithmetic.cc"
#include "hwy/foreach_target.h"  // compiles this file once per instruction set
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::core::simd::HWY_NAMESPACE {
namespace {

template <class F>
HWY_INLINE void CombineWith(Operand a, Operand b, float* y, int64_t rows, int64_t columns, F f) {
  for (; rows > 0; --rows, a.data += a.row_stride, b.data += b.row_stride, y += columns) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      const int64_t count = columns - j;
      const Vec left = a.is_repeated ? Splat(*a.data) : LoadSome(a.data + j, count);
      const Vec right = b.is_repeated ? Splat(*b.data) : LoadSome(b.data + j, count);
      StoreSome(f(left, right), y + j, count);
    }
  }
}

void CombineRows(Operation operation, const Operand& a, const Operand& b, float* y, int64_t rows,
                 int64_t columns) {
  const auto with = [&](auto f) TENON_INLINE { CombineWith(a, b, y, rows, columns, f); };
  switch (operation) {
    case Operation::kAdd:
      return with([](Vec p, Vec q) TENON_INLINE { return hn::Add(p, q); });
    case Operation::kSub:
      return with([](Vec p, Vec q) TENON_INLINE { return hn::Sub(p, q); });
    case Operation::kMul:
      return with([](Vec p, Vec q) TENON_INLINE { return hn::Mul(p, q); });
    case Operation::kDiv:
      return with([](Vec p, Vec q) TENON_INLINE { return hn::Div(p, q); });
  }
}

void FillRowWhere(const uint8_t* flags, bool wanted, float fill, float* x, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const IntVec flag = hn::PromoteTo(IntTag(), LoadSome(flags + i, count - i));
    const auto fills = hn::RebindMask(Tag(), hn::Eq(flag, hn::Set(IntTag(), wanted)));
    StoreSome(hn::IfThenElse(fills, Splat(fill), LoadSome(x + i, count - i)), x + i, count - i);
  }
}

void SumOfRows(const float* x, int64_t rows, int64_t columns, float* y) {
  constexpr int kChains = 4;
  for (int64_t j = 0; j < columns; j += kLanes) {
    const auto row = [&](int64_t i)
                         TENON_INLINE { return LoadSome(x + i * columns + j, columns - j); };
    Vec sums[kChains] = {Splat(0), Splat(0), Splat(0), Splat(0)};
    int64_t i = 0;
    for (; i + kChains <= rows; i += kChains)
      Unrolled<kChains>([&](auto n) TENON_INLINE { sums[n] = hn::Add(sums[n], row(i + n)); });
    for (; i < rows; ++i) sums[0] = hn::Add(sums[0], row(i));
    StoreSome(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), y + j, columns - j);
  }
}

void BlendOfRows(const float* const* rows, const float* weights, int64_t count, int64_t columns,
                 float* y) {
  for (int64_t j = 0; j < columns; j += kLanes) {
    Vec sum = Splat(0);
    for (int64_t k = 0; k < count; ++k)
      sum = hn::MulAdd(Splat(weights[k]), LoadSome(rows[k] + j, columns - j), sum);
    StoreSome(sum, y + j, columns - j);
  }
}

template <class T>
void MaxOf(const Pixels x, int64_t outputs, int64_t step, std::byte* y) {
  using Limits = std::numeric_limits<T>;
  const hn::ScalableTag<T> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t channel = 0; channel < x.channels; channel += lanes) {
      const T* corner = reinterpret_cast<const T*>(x.data) + output * step + channel;
      T* to = reinterpret_cast<T*>(y) + output * x.channels + channel;
      const auto peak_by = [&](const auto& load) TENON_INLINE {
        auto peak = hn::Set(tag, Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
        for (int64_t i = 0; i < x.rows; ++i) {
          for (int64_t j = 0; j < x.columns; ++j) {
            const auto next = load(corner + i * x.row_stride + j * x.column_stride);
            peak = Limits::is_integer ? hn::Max(peak, next)
                                      : hn::IfThenElse(hn::Lt(peak, next), next, peak);
          }
        }
        return peak;
      };
      if (const int64_t count = x.channels - channel; count >= lanes) {
        hn::StoreU(peak_by([&](const T* at) TENON_INLINE { return hn::LoadU(tag, at); }), tag, to);
      } else {
        hn::StoreN(peak_by([&](const T* at) TENON_INLINE { return hn::LoadN(tag, at, count); }),
                   tag, to, count);
      }
    }
  }
}

void MaxOfAny(DType dtype, const Pixels& x, int64_t outputs, int64_t step, std::byte* y) {
  const auto max_of = dtype == DType::kFloat  ? MaxOf<float>
                      : dtype == DType::kInt8 ? MaxOf<int8_t>
                                              : MaxOf<uint8_t>;
  max_of(x, outputs, step, y);
}

}  // namespace
}  // namespace tenon::core::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::core::simd {

HWY_EXPORT(CombineRows);
HWY_EXPORT(FillRowWhere);
HWY_EXPORT(SumOfRows);
HWY_EXPORT(BlendOfRows);
HWY_EXPORT(MaxOfAny);

void Combine(Operation operation, Operand a, Operand b, float* y, int64_t rows, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(CombineRows)(operation, a, b, y, rows, columns);
}
void FillWhere(const bool* flags, bool wanted, float fill, float* x, int64_t count) {
  HWY_DYNAMIC_DISPATCH(FillRowWhere)(reinterpret_cast<const uint8_t*>(flags), wanted, fill, x,
                                     count);
}
void SumRows(const float* x, int64_t rows, int64_t columns, float* y) {
  HWY_DYNAMIC_DISPATCH(SumOfRows)(x, rows, columns, y);
}
void BlendRows(const float* const* rows, const float* weights, int64_t count, int64_t columns,
               float* y) {
  HWY_DYNAMIC_DISPATCH(BlendOfRows)(rows, weights, count, columns, y);
}
void MaxOfPixels(DType dtype, const Pixels& x, int64_t outputs, int64_t step, std::byte* y) {
  HWY_DYNAMIC_DISPATCH(MaxOfAny)(dtype, x, outputs, step, y);
}

}  // namespace tenon::core::simd
#endif
