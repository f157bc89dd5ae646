#include <cstring>

#include "absl/algorithm/container.h"
#include "graph/formulas/axes.h"
#include "kernels/dispatch.h"
#include "kernels/gemm.h"
#include "kernels/input_checks.h"
#include "kernels/kernel.h"
#include "kernels/named_activation.h"
#include "kernels/taps.h"

namespace tenon::core {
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

// W as one matrix per group, with a row per index of its first axis, or else the transpose.
std::shared_ptr<const std::vector<PackedLeft>> PackWeights(KernelContext& c, bool transposed) {
  return c.Derive<std::vector<PackedLeft>>(1, [&] {
    const Tensor& w = c.input(1);
    const int64_t groups = c.op().Int("group", 1);
    const int64_t rows = w.dim(0) / groups;
    const int64_t columns = Product(w.shape(), 1);
    std::vector<PackedLeft> packed;
    packed.reserve(groups);
    for (int64_t g = 0; g < groups; ++g) {
      const Matrix matrix = Matrix::Of(w.data<float>() + g * rows * columns, rows, columns);
      packed.emplace_back(transposed ? matrix.Transposed() : matrix);
    }
    return packed;
  });
}

// A patch of the matrix whose rows are `stride` apart.
void PackRows(const float* rows, int64_t stride, const Patch& patch, float* panels) {
  simd::PackPanels(rows + patch.k * stride + patch.column, stride, patch.depth, patch.columns,
                   panels, patch.depth * simd::PanelWidth());
}

void ConvolveFloats(KernelContext& c, const WindowPlan& plan, Tensor& y) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  const Tensor& bias = c.input(2);
  const int64_t groups = c.op().Int("group", 1);
  const int64_t filters = w.dim(0) / groups;
  const auto weights = PackWeights(c, false);
  const int64_t plane = Product(plan.input);
  const int64_t outputs = Product(plan.output);
  const bool pointwise = IsPointwise(plan);
  const auto convolve = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const float* channels = x.data<float>() + i * w.dim(1) * plane;
      const auto pack = [&](const Patch& patch, float* panels) {
        if (pointwise) {
          PackRows(channels, plane, patch, panels);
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
  const int64_t cost = (filters / 16 + 1) * Product(w.shape(), 1) * outputs;
  c.pool().ParallelFor(products, many ? cost : 0, convolve);
}

// Adds the convolution of one channel with one kernel to `out`.
template <class T>
void GatherAdd(const Taps& taps, const T* in, const T* kernel, T* out) {
  const int64_t step = taps.step();
  for (int64_t tap = 0; tap < taps.size(); ++tap) {
    const T weight = kernel[tap];
    for (const TapRun run : taps[tap]) {
      for (int64_t j = 0; j < run.count; ++j) out[run.to + j] += weight * in[run.from + j * step];
    }
  }
}

// With no matrix product: for doubles, and where a group has one filter to share the packing.
template <class T>
void ConvolveDirectly(KernelContext& c, const WindowPlan& plan, Tensor& y) {
  const Tensor& w = c.input(1);
  const Tensor& bias = c.input(2);
  const int64_t filters = w.dim(0) / c.op().Int("group", 1);
  const int64_t channels = w.dim(1);
  const int64_t plane = Product(plan.input);
  const int64_t outputs = Product(plan.output);
  const Taps taps(plan, 0, outputs);
  const int64_t cost = channels * taps.size() * outputs;
  c.pool().ParallelFor(y.dim(0) * y.dim(1), cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t filter = i % w.dim(0);
      T* out = y.mutable_data<T>() + i * outputs;
      std::fill_n(out, outputs, bias ? bias.data<T>()[filter] : 0);
      for (int64_t k = 0; k < channels; ++k) {
        GatherAdd(taps, c.input(0).data<T>() + (i / filters * channels + k) * plane,
                  w.data<T>() + (filter * channels + k) * taps.size(), out);
      }
    }
  });
}

StatusOr<Tensor> Convolve(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::OfConvolution(c.op(), x.shape(), w.shape()));
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "B", x.dtype(), {w.dim(0)}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), w.dim(0))));
  if (y.size() == 0) return y;
  if (x.dtype() == DType::kDouble) {
    ConvolveDirectly<double>(c, plan, y);
  } else if (w.dim(0) == x.dim(1) && w.dim(1) == 1) {
    ConvolveDirectly<float>(c, plan, y);
  } else {
    ConvolveFloats(c, plan, y);
  }
  return y;
}

Status Conv(KernelContext& c) { return Convolve(c).status(); }

// activation(Conv(X, W, B) + Z)
Status FusedConv(KernelContext& c) {
  RETURN_IF_ERROR(RefuseOthers(c, 4, 1,
                               {"activation", "activation_params", "auto_pad", "dilations", "group",
                                "kernel_shape", "pads", "strides"}));
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  RETURN_IF_ERROR(CheckType(c, 1, "W", DType::kFloat));
  ASSIGN_OR_RETURN(const NamedActivation activation, NamedActivation::OfFusedConv(c.op()));
  ASSIGN_OR_RETURN(Tensor y, Convolve(c));
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "Z", DType::kFloat, y.shape()));
  const float* z = c.input(3).data<float>();
  auto* out = y.mutable_data<float>();
  c.pool().ParallelFor(y.size(), 2, [&](int64_t begin, int64_t end) {
    if (z) std::transform(out + begin, out + end, z + begin, out + begin, std::plus<>());
    activation.Apply(out + begin, end - begin);
  });
  return OkStatus();
}

// Fills `columns` with the transposed weights of one group times `count` positions of its channels.
void MultiplyDoubles(const Tensor& w, int64_t group, int64_t channels, const double* x,
                     int64_t plane, int64_t count, double* columns) {
  const int64_t rows = Product(w.shape(), 1);
  std::fill_n(columns, rows * count, 0);
  for (int64_t k = 0; k < channels; ++k) {
    for (int64_t row = 0; row < rows; ++row) {
      const double weight = w.data<double>()[(group * channels + k) * rows + row];
      for (int64_t j = 0; j < count; ++j) columns[row * count + j] += weight * x[k * plane + j];
    }
  }
}

// Convolution backwards: a product gives each position's window, and the windows are added up.
// `plan` slides over `y`.
template <class T>
Status Spread(KernelContext& c, const WindowPlan& plan, Tensor& y) {
  constexpr int64_t kElementsAtOnce = 1 << 18;
  const Tensor& w = c.input(1);
  const Tensor& bias = c.input(2);
  const int64_t groups = c.op().Int("group", 1);
  const int64_t channels = w.dim(0) / groups;
  const int64_t filters = w.dim(1);
  const int64_t plane = Product(plan.output);
  const int64_t image = Product(plan.input);
  for (int64_t i = 0; i < y.dim(0) * y.dim(1); ++i) {
    std::fill_n(y.mutable_data<T>() + i * image, image, bias ? bias.data<T>()[i % y.dim(1)] : 0);
  }
  const int64_t rows = Product(w.shape(), 1);
  const int64_t stretch = Min(plane, Max(kElementsAtOnce / rows, 128));
  ASSIGN_OR_RETURN(Tensor scratch, Tensor::Allocate(y.dtype(), {rows, stretch}));
  T* columns = scratch.mutable_data<T>();
  const auto weights = std::is_same_v<T, float> ? PackWeights(c, true) : nullptr;
  for (int64_t first = 0; first < plane; first += stretch) {
    const int64_t count = Min(stretch, plane - first);
    const Taps taps(plan, first, first + count);
    for (int64_t i = 0; i < y.dim(0) * groups; ++i) {
      const T* x = c.input(0).data<T>() + i * channels * plane + first;
      if constexpr (std::is_same_v<T, float>) {
        const auto pack = [&](const Patch& patch, float* to) { PackRows(x, plane, patch, to); };
        Multiply((*weights)[i % groups], pack, count, nullptr, columns, c.pool());
      } else {
        MultiplyDoubles(w, i % groups, channels, x, plane, count, columns);
      }
      c.pool().ParallelFor(filters, taps.size() * count, [&](int64_t begin, int64_t end) {
        for (int64_t f = begin; f < end; ++f) {
          ScatterAdd(taps, columns + f * taps.size() * count, count,
                     y.mutable_data<T>() + (i * filters + f) * image);
        }
      });
    }
  }
  return OkStatus();
}

Status ConvTranspose(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  const int64_t groups = c.op().Int("group", 1);
  ASSIGN_OR_RETURN(const Shape kernel, ConvolutionKernel(c.op(), x.shape(), w.shape()));
  if (groups < 1 || groups > Max(w.dim(0), 1) || w.dim(0) % groups != 0 || x.dim(1) != w.dim(0)) {
    return Invalid("the channels of X and W do not fit ", groups, " groups");
  }
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "B", x.dtype(), {w.dim(1) * groups}));
  ASSIGN_OR_RETURN(const TransposedWindow window, TransposedWindow::Resolve(c.op(), kernel));
  WindowPlan plan{.output = Shape(x.shape().begin() + 2, x.shape().end()), .kernel = kernel};
  Shape shape = {x.dim(0), w.dim(1) * groups};
  for (size_t i = 0; i < kernel.size(); ++i) {
    plan.window.push_back(window.Padded(i, plan.output[i]));
    plan.input.push_back(window.OutputSize(i, plan.output[i]));
    if (plan.input[i] < 1) return Invalid("the padding leaves no output");
    shape.push_back(plan.input[i]);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  if (y.size() == 0) return OkStatus();
  return Dispatch(Floats(), x.dtype(), [&]<class T>() { return Spread<T>(c, plan, y); });
}

constexpr Kernel kKernels[] = {
    {"Conv", 1, Conv},
    {"ConvTranspose", 1, ConvTranspose},
    {"com.microsoft.FusedConv", 1, FusedConv},
};

}  // namespace

absl::Span<const Kernel> ConvKernels() { return kKernels; }

}  // namespace tenon::core
