#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/convert.h"
#include "kernels/dispatch.h"
#include "kernels/kernel.h"
#include "kernels/lanes.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

template <class T>
using Lane = absl::Span<const T>;

// Makes the output, of type `result`, and calls `write` to fill its element for each lane.
Status ReduceLanes(KernelContext& c, const Tensor& x, const AxisMask& mask, DType result,
                   absl::FunctionRef<void(const Lanes&, int64_t, Tensor&)> write) {
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  const Shape shape = CollapseAxes(x.shape(), mask, c.op().Flag("keepdims", true));
  // Integers that were computed as doubles go back to their type.
  const bool converts = x.dtype() != c.input(0).dtype();
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, converts ? c.input(0).dtype() : result, shape));
  ASSIGN_OR_RETURN(Tensor computed, converts ? Tensor::Allocate(result, shape) : y);
  lanes.ForEach(1, [&](int64_t i) { write(lanes, i, computed); });
  return converts ? ConvertInto(computed, y) : OkStatus();
}

// y = f(lane), over the axes that `mask` marks. `x` is the first input, or a conversion of it.
template <class List, class F>
Status ReduceAxes(KernelContext& c, const Tensor& x, const AxisMask& mask, F f) {
  return Dispatch(List(), x.dtype(), [&]<class T>() {
    using R = decltype(f(Lane<T>()));
    return ReduceLanes(c, x, mask, kDTypeOf<R>, [f](const Lanes& lanes, int64_t i, Tensor& y) {
      y.mutable_data<R>()[i] = f(lanes.lane<T>(i));
    });
  });
}

StatusOr<AxisMask> AxesOf(const KernelContext& c) {
  return ReducedAxes(c.op(), c.Param("axes", 1).ToInts(), c.input(0).rank());
}

template <class List, class F>
Status Reduce(KernelContext& c, F f) {
  ASSIGN_OR_RETURN(const AxisMask mask, AxesOf(c));
  return ReduceAxes<List>(c, c.input(0), mask, f);
}

// For a function of real numbers, which integers reach as doubles.
template <class F>
Status ReduceReals(KernelContext& c, F f) {
  const DType dtype = c.input(0).dtype();
  ASSIGN_OR_RETURN(const AxisMask mask, AxesOf(c));
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), IsFloat(dtype) ? dtype : DType::kDouble));
  return ReduceAxes<Floats>(c, x, mask, f);
}

constexpr auto kSum = []<class T>(Lane<T> lane) -> T {
  if constexpr (std::is_same_v<T, float>) {
    return simd::Sum(lane.data(), std::ssize(lane));
  } else {
    return std::accumulate(lane.begin(), lane.end(), T{0});
  }
};

constexpr auto kMean = []<class T>(Lane<T> lane) -> T {
  return std::is_integral_v<T> && lane.empty() ? 0 : kSum(lane) / static_cast<T>(lane.size());
};

constexpr auto kProduct = []<class T>(Lane<T> lane) -> T {
  return std::accumulate(lane.begin(), lane.end(), T{1}, std::multiplies<T>());
};

// Whether `a` is larger, or smaller, than `b`. A NaN beats every number.
template <bool kLargest, class T>
bool Beats(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return !(kLargest ? a <= b : a >= b) && !std::isnan(b);
  } else {
    return kLargest ? a > b : a < b;
  }
}

// Of no elements, the far end of the type.
template <bool kLargest>
constexpr auto kExtreme = []<class T>(Lane<T> lane) -> T {
  using Limits = std::numeric_limits<T>;
  T best = kLargest ? Limits::lowest() : Limits::max();
  if constexpr (Limits::has_infinity) best = kLargest ? -Limits::infinity() : Limits::infinity();
  for (const T value : lane) best = Beats<kLargest>(value, best) ? value : best;
  return best;
};

// Sums f(x) in double, unless the terms are integers.
template <class T, class F>
auto SumOf(Lane<T> lane, F f) {
  std::conditional_t<std::is_integral_v<decltype(f(T()))>, T, double> sum = 0;
  for (const T value : lane) sum += f(value);
  return sum;
}

constexpr auto kL1 = []<class T>(Lane<T> lane) -> T {
  return SumOf(lane, [](T x) { return x > 0 ? x : -x; });
};

constexpr auto kSumSquare = []<class T>(Lane<T> lane) -> T {
  return SumOf(lane, [](T x) { return x * x; });
};

constexpr auto kL2 = []<class T>(Lane<T> lane) -> T {
  return std::sqrt(SumOf(lane, [](double x) { return x * x; }));
};

constexpr auto kLogSum = []<class T>(Lane<T> lane) -> T { return std::log(kSum(lane)); };

constexpr auto kLogSumExp = []<class T>(Lane<T> lane) -> T {
  const T peak = kExtreme<true>(lane);
  if (!std::isfinite(peak)) return peak;
  return peak + std::log(SumOf(lane, [peak](T x) { return std::exp(x - peak); }));
};

using Ordered = With<WideNumbers, int8_t, uint8_t, bool>;

Status ReduceSum(KernelContext& c) { return Reduce<WideNumbers>(c, kSum); }
Status ReduceMean(KernelContext& c) { return Reduce<WideNumbers>(c, kMean); }
Status ReduceProd(KernelContext& c) { return Reduce<WideNumbers>(c, kProduct); }
Status ReduceL1(KernelContext& c) { return Reduce<WideNumbers>(c, kL1); }
Status ReduceSumSquare(KernelContext& c) { return Reduce<WideNumbers>(c, kSumSquare); }
Status ReduceMax(KernelContext& c) { return Reduce<Ordered>(c, kExtreme<true>); }
Status ReduceMin(KernelContext& c) { return Reduce<Ordered>(c, kExtreme<false>); }
Status ReduceL2(KernelContext& c) { return ReduceReals(c, kL2); }
Status ReduceLogSum(KernelContext& c) { return ReduceReals(c, kLogSum); }
Status ReduceLogSumExp(KernelContext& c) { return ReduceReals(c, kLogSumExp); }

template <class F>
Status GlobalPool(KernelContext& c, F f) {
  if (c.input(0).rank() < 2) return Invalid("its input has no channel axis");
  AxisMask spatial(c.input(0).rank(), true);
  spatial[0] = spatial[1] = false;
  return ReduceAxes<Floats>(c, c.input(0), spatial, f);
}

Status GlobalAveragePool(KernelContext& c) { return GlobalPool(c, kMean); }
Status GlobalMaxPool(KernelContext& c) { return GlobalPool(c, kExtreme<true>); }

Status GlobalLpPool(KernelContext& c) {
  const auto p = static_cast<double>(c.op().Int("p", 2));
  if (p < 1) return Invalid("its p is ", p);
  return GlobalPool(c, [p]<class T>(Lane<T> lane) -> T {
    return std::pow(SumOf(lane, [p](double x) { return std::pow(std::abs(x), p); }), 1 / p);
  });
}

template <bool kLargest>
Status ArgExtreme(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  if (x.dim(axis) == 0) return Invalid("axis ", axis, " is empty");
  const bool last = c.op().Flag("select_last_index");
  return ReduceAxes<Numbers>(c, x, *ResolveAxes({axis}, x.rank()), [last](auto lane) {
    int64_t best = 0;
    for (int64_t i = 1; i < lane.size(); ++i) {
      if (last ? !Beats<kLargest>(lane[best], lane[i]) : Beats<kLargest>(lane[i], lane[best]))
        best = i;
    }
    return best;
  });
}

// Each element becomes `f` of all those up to it, which for none is `identity`.
template <class F>
Status Accumulate(KernelContext& c, int identity, F f) {
  const Tensor& x = c.input(0);
  if (c.input(1).size() != 1) return Invalid("its axis is not a scalar");
  ASSIGN_OR_RETURN(const AxisMask mask, ResolveAxes(c.input(1).ToInts(), x.rank()));
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  const bool exclusive = c.op().Flag("exclusive");
  const bool reverse = c.op().Flag("reverse");
  return Dispatch(WideNumbers(), x.dtype(), [&]<class T>() {
    return lanes.Transform(y, 4, [&](int64_t i, void* out) {
      const Lane<T> lane = lanes.lane<T>(i);
      T total = static_cast<T>(identity);
      for (size_t step = 0; step < lane.size(); ++step) {
        const size_t at = reverse ? lane.size() - 1 - step : step;
        const T before = std::exchange(total, f(total, lane[at]));
        static_cast<T*>(out)[at] = exclusive ? before : total;
      }
    });
  });
}

Status CumSum(KernelContext& c) { return Accumulate(c, 0, std::plus<>()); }
Status CumProd(KernelContext& c) { return Accumulate(c, 1, std::multiplies<>()); }

constexpr Kernel kKernels[] = {
    {"ArgMax", 1, ArgExtreme<true>},
    {"ArgMin", 1, ArgExtreme<false>},
    {"CumProd", 1, CumProd},
    {"CumSum", 1, CumSum},
    {"GlobalAveragePool", 1, GlobalAveragePool},
    {"GlobalLpPool", 1, GlobalLpPool},
    {"GlobalMaxPool", 1, GlobalMaxPool},
    {"ReduceL1", 1, ReduceL1},
    {"ReduceL2", 1, ReduceL2},
    {"ReduceLogSum", 1, ReduceLogSum},
    {"ReduceLogSumExp", 1, ReduceLogSumExp},
    {"ReduceMax", 1, ReduceMax},
    {"ReduceMean", 1, ReduceMean},
    {"ReduceMin", 1, ReduceMin},
    {"ReduceProd", 1, ReduceProd},
    {"ReduceSum", 1, ReduceSum},
    {"ReduceSumSquare", 1, ReduceSumSquare},
};

}  // namespace

absl::Span<const Kernel> ReduceKernels() { return kKernels; }

}  // namespace tenon::core
