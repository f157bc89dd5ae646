#include <limits>
#include <numeric>

#include "absl/algorithm/container.h"
#include "kernels/dispatch.h"
#include "kernels/kernel.h"
#include "kernels/lanes.h"
#include "kernels/simd/math.h"

namespace tenon {
namespace {

template <class T>
using Lane = absl::Span<const T>;

// y = f(lane), over the axes that `mask` marks.
template <class List, class F>
Status ReduceAxes(KernelContext& c, const StatusOr<AxisMask>& mask, F f) {
  RETURN_IF_ERROR(mask.status());
  const Tensor& x = c.input(0);
  const Shape shape = CollapseAxes(x.shape(), *mask, c.op().Flag("keepdims", true));
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, *mask, c.pool()));
  return Dispatch(List(), x.dtype(), [&]<class T>() -> Status {
    using R = decltype(f(Lane<T>()));
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, kDTypeOf<R>, shape));
    lanes.ForEach(1, [&](int64_t i) { y.mutable_data<R>()[i] = f(lanes.lane<T>(i)); });
    return OkStatus();
  });
}

template <class List, class F>
Status Reduce(KernelContext& c, F f) {
  return ReduceAxes<List>(c, ReducedAxes(c.op(), c.Param("axes", 1).ToInts(), c.input(0).rank()),
                          f);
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

constexpr auto kMax = []<class T>(Lane<T> lane) -> T {
  using Limits = std::numeric_limits<T>;
  if (lane.empty())
    return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  return *absl::c_max_element(lane);
};

Status ReduceSum(KernelContext& c) { return Reduce<WideNumbers>(c, kSum); }
Status ReduceMean(KernelContext& c) { return Reduce<WideNumbers>(c, kMean); }
Status ReduceMax(KernelContext& c) {
  return Reduce<With<WideNumbers, int8_t, uint8_t, bool>>(c, kMax);
}

Status GlobalAveragePool(KernelContext& c) {
  if (c.input(0).rank() < 2) return Invalid("its input has no channel axis");
  AxisMask spatial(c.input(0).rank(), true);
  spatial[0] = spatial[1] = false;
  return ReduceAxes<Floats>(c, spatial, kMean);
}

Status ArgMax(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  if (x.dim(axis) == 0) return Invalid("axis ", axis, " is empty");
  const bool last = c.op().Flag("select_last_index");
  return ReduceAxes<Numbers>(c, ResolveAxes({axis}, x.rank()), [last](auto lane) -> int64_t {
    return last ? lane.rend() - 1 - std::max_element(lane.rbegin(), lane.rend())
                : absl::c_max_element(lane) - lane.begin();
  });
}

constexpr Kernel kKernels[] = {
    {"ArgMax", 1, ArgMax},       {"GlobalAveragePool", 1, GlobalAveragePool},
    {"ReduceMax", 1, ReduceMax}, {"ReduceMean", 1, ReduceMean},
    {"ReduceSum", 1, ReduceSum},
};

}  // namespace

absl::Span<const Kernel> ReduceKernels() { return kKernels; }

}  // namespace tenon
