#include <cmath>
#include <numbers>

#include "absl/algorithm/container.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/lanes.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

// Calls f(lanes, y). Before opset 13 a lane runs over the axis and all that follow it.
Status WithLanes(KernelContext& c, absl::FunctionRef<Status(const Lanes&, Tensor&)> f) {
  const Tensor& x = c.input(0);
  // onnxruntime takes any axis for an empty input.
  if (x.size() == 0) return c.Output(0, x.dtype(), x.shape()).status();
  const bool flattens = c.op().opset() < 13;
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", flattens ? 1 : -1), x.rank()));
  AxisMask mask(x.rank(), false);
  std::fill(mask.begin() + axis, flattens ? mask.end() : mask.begin() + axis + 1, true);
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return f(lanes, y);
}

// Calls f(lane, out).
template <class F>
Status AlongAxis(KernelContext& c, F f) {
  return WithLanes(c, [&](const Lanes& lanes, Tensor& y) {
    return Dispatch(Floats(), y.dtype(), [&]<class T>() {
      return lanes.Transform(
          y, 4, [&](int64_t i, void* out) { f(lanes.lane<T>(i), static_cast<T*>(out)); });
    });
  });
}

constexpr auto kLogSoftmax = []<class T>(absl::Span<const T> lane, T* out) {
  const T peak = *absl::c_max_element(lane);
  double total = 0;
  for (const T x : lane) total += std::exp(x - peak);
  const auto shift = static_cast<T>(std::log(total));
  for (const T x : lane) *out++ = x - peak - shift;
};

Status LogSoftmax(KernelContext& c) { return AlongAxis(c, kLogSoftmax); }

Status Softmax(KernelContext& c) {
  if (c.input(0).dtype() == DType::kFloat) {
    return WithLanes(c, [](const Lanes& lanes, Tensor& y) {
      return lanes.TransformRanges(y, 4, [&](int64_t begin, int64_t end, void* out) {
        simd::Softmax(lanes.lane<float>(begin).data(), static_cast<float*>(out), lanes.length(),
                      end - begin);
      });
    });
  }
  return AlongAxis(c, []<class T>(absl::Span<const T> lane, T* out) {
    kLogSoftmax(lane, out);
    std::transform(out, out + lane.size(), out, [](T x) { return std::exp(x); });
  });
}

Status Hardmax(KernelContext& c) {
  return AlongAxis(c, []<class T>(absl::Span<const T> lane, T* out) {
    std::fill_n(out, lane.size(), 0);
    out[absl::c_max_element(lane) - lane.begin()] = 1;
  });
}

// log(exp(a) + exp(b))
double AddLogarithms(double a, double b) {
  if (a == b) return a + std::numbers::ln2;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

Status LogCumSumExp(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const AxisMask mask, ResolveAxes({c.op().Int("axis", 0)}, x.rank()));
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    return lanes.Transform(y, 50, [&](int64_t i, void* out) {
      double sum = -INFINITY;
      std::ranges::transform(lanes.lane<T>(i), static_cast<T*>(out), [&](T value) {
        return static_cast<T>(sum = AddLogarithms(sum, value));
      });
    });
  });
}

constexpr Kernel kKernels[] = {
    {"LogCumSumExp", 1, LogCumSumExp},
    {"Hardmax", 1, Hardmax},
    {"LogSoftmax", 1, LogSoftmax},
    {"Softmax", 1, Softmax},
};

}  // namespace

absl::Span<const Kernel> SoftmaxKernels() { return kKernels; }

}  // namespace tenon::core
