#include <cstring>

#include "absl/algorithm/container.h"
#include "graph/formulas/axes.h"
#include "kernels/gemm.h"
#include "kernels/kernel.h"
#include "kernels/taps.h"

namespace tenon {
namespace {

// A convolution is a product of the weights with a matrix that has a row per channel and tap, and
// a column per output. That matrix is only ever made a patch at a time.
void PackWindows(const WindowPlan& plan, const float* channels, const Patch& patch, float* panels) {
  const int64_t plane = Product(plan.input);
  const int64_t width = simd::PanelWidth();
  const Taps taps(plan, patch.column, patch.column + patch.columns);
  const int64_t step = taps.step();
  constexpr int64_t kRowsAtOnce = 16;
  std::vector<float> rows(kRowsAtOnce * patch.columns);
  for (int64_t first = 0; first < patch.depth; first += kRowsAtOnce) {
    const int64_t count = Min(kRowsAtOnce, patch.depth - first);
    absl::c_fill(rows, 0.0F);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t k = patch.k + first + i;
      const float* channel = channels + k / taps.size() * plane;
      for (const TapRun& run : taps[k % taps.size()]) {
        float* to = rows.data() + i * patch.columns + run.to;
        const float* from = channel + run.from;
        if (step == 1) {
          std::memcpy(to, from, run.count * sizeof(float));
        } else {
          for (int64_t j = 0; j < run.count; ++j) to[j] = from[j * step];
        }
      }
    }
    simd::PackPanels(rows.data(), patch.columns, count, patch.columns, panels + first * width,
                     patch.depth * width);
  }
}

// Whether each output reads just the input at its own position.
bool IsPointwise(const WindowPlan& plan) {
  return absl::c_all_of(plan.window, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.pad_end == 0;
  });
}

Status Conv(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  const Tensor& bias = c.input(2);
  const int64_t groups = c.op().Int("group", 1);
  if (x.dtype() != DType::kFloat) return Unsupported("its kernel does not take ", x.dtype());
  if (w.rank() < 3 || x.rank() != w.rank())
    return Invalid("X and W must have one rank, of 3 or more");
  if (groups < 1 || w.dim(0) % groups != 0 || x.dim(1) % groups != 0 ||
      x.dim(1) / groups != w.dim(1)) {
    return Invalid("the channels of X and W do not fit ", groups, " groups");
  }
  if (bias && bias.shape() != Shape{w.dim(0)})
    return Invalid("B must have ", w.dim(0), " elements");
  const Shape kernel(w.shape().begin() + 2, w.shape().end());
  if (c.op().IntList("kernel_shape", kernel) != kernel)
    return Invalid("kernel_shape is not that of W");
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::Make(c.op(), x.shape(), kernel, 1));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), w.dim(0))));
  if (y.size() == 0) return OkStatus();

  const int64_t filters = w.dim(0) / groups;
  const int64_t depth = Product(w.shape(), 1);
  const auto weights = c.Derive<std::vector<PackedLeft>>(1, [&] {
    std::vector<PackedLeft> packed;
    packed.reserve(groups);
    for (int64_t g = 0; g < groups; ++g) {
      packed.emplace_back(Matrix::Of(w.data<float>() + g * filters * depth, filters, depth));
    }
    return packed;
  });
  const int64_t plane = Product(plan.input);
  const int64_t outputs = Product(plan.output);
  const bool pointwise = IsPointwise(plan);
  const auto convolve = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const float* channels = x.data<float>() + i * w.dim(1) * plane;
      const auto pack = [&](const Patch& patch, float* panels) {
        if (pointwise) {
          simd::PackPanels(channels + patch.k * plane + patch.column, plane, patch.depth,
                           patch.columns, panels, patch.depth * simd::PanelWidth());
        } else {
          PackWindows(plan, channels, patch, panels);
        }
      };
      Multiply((*weights)[i % groups], pack, outputs,
               bias ? bias.data<float>() + i % groups * filters : nullptr,
               y.mutable_data<float>() + i * filters * outputs, c.pool());
    }
  };
  // With few images and groups, the threads share each product instead.
  const int64_t products = x.dim(0) * groups;
  const bool many = products >= int64_t{4} * c.pool().threads();
  c.pool().ParallelFor(products, many ? (filters / 16 + 1) * depth * outputs : 0, convolve);
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Conv", 1, Conv},
};

}  // namespace

absl::Span<const Kernel> ConvKernels() { return kKernels; }

}  // namespace tenon
