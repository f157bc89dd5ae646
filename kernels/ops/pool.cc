#include <limits>

#include "graph/formulas/axes.h"
#include "kernels/dispatch.h"
#include "kernels/kernel.h"
#include "kernels/taps.h"

namespace tenon {
namespace {

template <class T>
void MaxOfWindows(const Taps& taps, const T* in, T* out, int64_t outputs) {
  std::fill_n(out, outputs, std::numeric_limits<T>::lowest());
  const int64_t step = taps.step();
  for (int64_t tap = 0; tap < taps.size(); ++tap) {
    for (const TapRun run : taps[tap]) {
      for (int64_t j = 0; j < run.count; ++j)
        out[run.to + j] = std::max(out[run.to + j], in[run.from + j * step]);
    }
  }
}

Status MaxPool(KernelContext& c) {
  if (c.num_outputs() > 1) return Unsupported("its Indices output is not supported");
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const WindowPlan plan,
                   WindowPlan::Make(c.op(), x.shape(), c.op().IntList("kernel_shape"), 0));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), x.dim(1))));
  if (y.size() == 0) return OkStatus();
  const int64_t plane = Product(plan.input);
  const int64_t outputs = Product(plan.output);
  const Taps taps(plan, 0, outputs);
  return Dispatch(With<Floats, int8_t, uint8_t>(), x.dtype(), [&]<class T>() {
    c.pool().ParallelFor(
        x.dim(0) * x.dim(1), outputs * taps.size(), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            MaxOfWindows(taps, x.data<T>() + i * plane, y.mutable_data<T>() + i * outputs, outputs);
          }
        });
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"MaxPool", 1, MaxPool},
};

}  // namespace

absl::Span<const Kernel> PoolKernels() { return kKernels; }

}  // namespace tenon
