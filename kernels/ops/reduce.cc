#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/base/dispatch.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/lanes.h"
#include "kernels/math/row_sums.h"
#include "kernels/simd/conversion.h"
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
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, result, shape));
  lanes.ForEach(1, [&](int64_t i) { write(lanes, i, y); });
  return OkStatus();
}

// y = f(lane), over the axes that `mask` marks.
template <class List, class F>
Status ReduceAxes(KernelContext& c, const Tensor& x, const AxisMask& mask, F f) {
  return Dispatch(List(), x.dtype(), [&]<class T>() {
    using R = decltype(f(Lane<T>()));
    return ReduceLanes(c, x, mask, kDTypeOf<R>, [f](const Lanes& lanes, int64_t i, Tensor& y) {
      y.mutable_data<R>()[i] = f(lanes.lane<T>(i));
    });
  });
}

template <class List, class F>
Status Reduce(KernelContext& c, F f) {
  ASSIGN_OR_RETURN(const AxisMask mask,
                   ReducedAxes(c.op(), c.Param("axes", 1).ToInts(), c.input(0).rank()));
  return ReduceAxes<List>(c, c.input(0), mask, f);
}

// What sums of T are held in. A long double has room for every 64-bit integer.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, long double, double>;

// An integer result saturates, as in onnxruntime.
template <class T>
T Narrow(Wide<T> value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (value >= Limits::max()) return Limits::max();
    if (!(value > Limits::min())) return Limits::min();
  }
  return static_cast<T>(value);
}

template <class T, class F>
Wide<T> SumOf(Lane<T> lane, F f) {
  Wide<T> sum = 0;
  for (const Wide<T> value : lane) sum += f(value);
  return sum;
}

template <class T>
Wide<T> SumOf(Lane<T> lane) {
  if constexpr (std::is_same_v<T, float>) {
    return simd::Sum(lane.data(), std::ssize(lane));
  } else {
    return SumOf(lane, std::identity());
  }
}

constexpr auto kSum = []<class T>(Lane<T> lane) { return Narrow<T>(SumOf(lane)); };

// Of no elements, 0, as in onnxruntime.
constexpr auto kMean = []<class T>(Lane<T> lane) {
  return Narrow<T>(lane.empty() ? 0 : SumOf(lane) / static_cast<Wide<T>>(lane.size()));
};

constexpr auto kProduct = []<class T>(Lane<T> lane) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (std::ranges::find(lane, 0) != lane.end()) return 0;
    return Narrow<T>(
        std::accumulate(lane.begin(), lane.end(), Wide<T>{1}, std::multiplies<Wide<T>>()));
  } else {
    return std::accumulate(lane.begin(), lane.end(), T{1}, std::multiplies<T>());
  }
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

constexpr auto kL1 = []<class T>(Lane<T> lane) {
  return Narrow<T>(SumOf(lane, [](auto x) { return std::abs(x); }));
};

constexpr auto kSumSquare = []<class T>(Lane<T> lane) {
  return Narrow<T>(SumOf(lane, [](auto x) { return x * x; }));
};

constexpr auto kL2 = []<class T>(Lane<T> lane) {
  return Narrow<T>(std::sqrt(SumOf(lane, [](auto x) { return x * x; })));
};

constexpr auto kLogSum = []<class T>(Lane<T> lane) { return Narrow<T>(std::log(SumOf(lane))); };

// Each term has the type of the input, as in onnxruntime, so of integers only the largest count.
constexpr auto kLogSumExp = []<class T>(Lane<T> lane) -> T {
  const T peak = kExtreme<true>(lane);
  if (!std::isfinite(peak)) return peak;
  const auto term = [peak](auto x) -> T {
    return std::is_integral_v<T> ? x == peak : std::exp(static_cast<T>(x - peak));
  };
  return Narrow<T>(peak + std::log(SumOf(lane, term)));
};

using Ordered = With<WideNumbers, int8_t, uint8_t, bool>;

// Floats are summed where they lie if the axes are adjacent, and are not the last.
template <class F>
Status SumOrMean(KernelContext& c, bool averages, F f) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const AxisMask mask, ReducedAxes(c.op(), c.Param("axes", 1).ToInts(), x.rank()));
  const auto first = std::ranges::find(mask, true) - mask.begin();
  const auto end = std::find(mask.begin() + first, mask.end(), false) - mask.begin();
  if (x.dtype() != DType::kFloat || x.size() == 0 ||
      std::count(mask.begin() + end, mask.end(), true) > 0 || Product(x.shape(), end) < 4)
    return ReduceAxes<WideNumbers>(c, x, mask, f);
  ASSIGN_OR_RETURN(
      Tensor y,
      c.Output(0, x.dtype(), CollapseAxes(x.shape(), mask, c.op().Flag("keepdims", true))));
  SumMiddleAxis(x.Reshaped({Product(x.shape(), 0, first), Product(x.shape(), first, end),
                            Product(x.shape(), end)}),
                averages, y, c.pool());
  return OkStatus();
}

Status ReduceSum(KernelContext& c) { return SumOrMean(c, /*averages=*/false, kSum); }
Status ReduceMean(KernelContext& c) { return SumOrMean(c, /*averages=*/true, kMean); }
Status ReduceProd(KernelContext& c) { return Reduce<WideNumbers>(c, kProduct); }
Status ReduceL1(KernelContext& c) { return Reduce<WideNumbers>(c, kL1); }
Status ReduceSumSquare(KernelContext& c) { return Reduce<WideNumbers>(c, kSumSquare); }
Status ReduceMax(KernelContext& c) { return Reduce<Ordered>(c, kExtreme<true>); }
Status ReduceMin(KernelContext& c) { return Reduce<Ordered>(c, kExtreme<false>); }
Status ReduceL2(KernelContext& c) { return Reduce<WideNumbers>(c, kL2); }
Status ReduceLogSum(KernelContext& c) { return Reduce<WideNumbers>(c, kLogSum); }
Status ReduceLogSumExp(KernelContext& c) { return Reduce<WideNumbers>(c, kLogSumExp); }

template <class F>
Status GlobalPool(KernelContext& c, F f) {
  if (c.input(0).rank() < 2) return Invalid("its input has no channel axis");
  AxisMask spatial(c.input(0).rank(), true);
  spatial[0] = spatial[1] = false;
  return ReduceAxes<Floats>(c, c.input(0), spatial, f);
}

Status GlobalAveragePool(KernelContext& c) { return GlobalPool(c, kMean); }

// The same as a MaxPool whose window is the image.
Status GlobalMaxPool(KernelContext& c) {
  return GlobalPool(c, []<class T>(Lane<T> lane) {
    T best = std::numeric_limits<T>::lowest();
    if constexpr (std::is_same_v<T, float>) {
      float unused = 0;
      simd::Enclose(lane.data(), std::ssize(lane), unused, best);
    } else {
      for (const T value : lane) best = std::max(best, value);
    }
    return best;
  });
}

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
  const int64_t axis = c.op().Int("axis", 0);
  ASSIGN_OR_RETURN(const AxisMask mask, ReducedAxes(c.op(), {axis}, x.rank()));
  if (x.size() == 0 && Product(CollapseAxes(x.shape(), mask, false)) > 0)
    return Invalid("axis ", axis, " is empty");
  const bool last = c.op().Flag("select_last_index");
  return ReduceAxes<Numbers>(c, x, mask, [last](auto lane) {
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
  // onnxruntime does not look at the axis of an empty tensor.
  if (x.size() == 0) return c.Output(0, x.dtype(), x.shape()).status();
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
