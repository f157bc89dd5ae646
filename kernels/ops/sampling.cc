// Operators that read an image at positions that another input gives, and AffineGrid, which makes
// such positions. They work in doubles.
#include <numeric>

#include "graph/base/limits.h"
#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"
#include "kernels/math/interpolation.h"
#include "kernels/product/window_plan.h"

namespace tenon::core {
namespace {

// The pixels of one channel that make up the value at a point, and their weights.
class Stencil {
 public:
  enum Mode : uint8_t { kNearest, kLinear, kCubic };
  enum Border : uint8_t { kZeros, kRepeat, kReflect };

  Stencil(Mode mode, Border border, bool align_corners)
      : mode_(mode), border_(border), align_corners_(align_corners) {}

  void Start() { pixels_.assign(1, {0, 1.0}); }

  // Adds the next axis, in row-major order, on which the point is at `x`.
  void Extend(double x, int64_t size) {
    constexpr double kFar = 0x1p40;
    x = x > -kFar ? std::min(x, kFar) : -kFar;
    const int count = mode_ == kNearest ? 1 : mode_ == kLinear ? 2 : 4;
    const int64_t first =
        mode_ == kNearest ? std::llrint(x) : std::llround(std::floor(x)) + 1 - count / 2;
    previous_.swap(pixels_);
    pixels_.clear();
    for (int64_t i = first; i < first + count && size > 0; ++i) {
      const int64_t index = Inside(i, size);
      if (index < 0) continue;
      const double distance = static_cast<double>(i) - x;
      const double weight = mode_ == kNearest  ? 1
                            : mode_ == kLinear ? LinearWeight(distance)
                                               : CubicWeight(distance, -0.75);
      for (const Pixel& pixel : previous_)
        pixels_.push_back({pixel.offset * size + index, pixel.weight * weight});
    }
  }

  double Read(const double* channel) const {
    double sum = 0;
    for (const Pixel& pixel : pixels_) sum += pixel.weight * channel[pixel.offset];
    return sum;
  }

 private:
  struct Pixel {
    int64_t offset;
    double weight;
  };

  // The pixel that stands in for `i`; -1 for a zero.
  int64_t Inside(int64_t i, int64_t size) const {
    if (i >= 0 && i < size) return i;
    if (border_ == kZeros) return -1;
    if (border_ == kRepeat || size == 1) return i < 0 ? 0 : size - 1;
    // The mirror is at the centre of the outermost pixel, or else at its edge.
    const int64_t period = 2 * (align_corners_ ? size - 1 : size);
    const int64_t phase = i - FloorDiv(i, period) * period;
    return phase < size ? phase : period - phase - (align_corners_ ? 0 : 1);
  }

  Mode mode_;
  Border border_;
  bool align_corners_;
  std::vector<Pixel> pixels_;
  std::vector<Pixel> previous_;
};

Status CheckSpatialAxes(const Tensor& x) {
  if (x.rank() - 2 <= kMaxInterpolatedAxes) return OkStatus();
  return Unsupported("it has ", x.rank() - 2, " spatial axes, and the limit is ",
                     kMaxInterpolatedAxes);
}

StatusOr<Stencil> GridStencil(const Op& op) {
  ASSIGN_OR_RETURN(const int mode,
                   op.opset() < 20
                       ? Choice(op, "mode", "bilinear", {"nearest", "bilinear", "bicubic"})
                       : Choice(op, "mode", "linear", {"nearest", "linear", "cubic"}));
  ASSIGN_OR_RETURN(const int border,
                   Choice(op, "padding_mode", "zeros", {"zeros", "border", "reflection"}));
  return Stencil(static_cast<Stencil::Mode>(mode), static_cast<Stencil::Border>(border),
                 op.Flag("align_corners"));
}

Status GridSample(KernelContext& c) {
  const Tensor& grid = c.input(1);
  const int axes = c.input(0).rank() - 2;
  if (axes < 1) return Invalid("X and grid must have a rank of 3 or more");
  RETURN_IF_ERROR(CheckSpatialAxes(c.input(0)));
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), DType::kDouble));
  Shape shape(axes + 2, kAnySize);
  shape.front() = x.dim(0);
  shape.back() = axes;
  RETURN_IF_ERROR(CheckInput(c, 1, "grid", grid.dtype(), shape));
  ASSIGN_OR_RETURN(const Stencil blank, GridStencil(c.op()));
  shape = {x.dim(0), x.dim(1)};
  shape.insert(shape.end(), grid.shape().begin() + 1, grid.shape().end() - 1);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(0).dtype(), shape));
  ASSIGN_OR_RETURN(Tensor exact, Tensor::Allocate(DType::kDouble, shape));
  const std::vector<double> points = grid.ToDoubles();
  const int64_t plane = Product(x.shape(), 2);
  const int64_t outputs = Product(shape, 2);
  const bool aligned = c.op().Flag("align_corners");
  c.pool().ParallelFor(x.dim(0) * outputs, 10 * x.dim(1) + 100, [&](int64_t begin, int64_t end) {
    Stencil stencil = blank;
    for (int64_t i = begin; i < end; ++i) {
      stencil.Start();
      for (int axis = 0; axis < axes; ++axis) {
        // The grid lists the last axis first, from -1 to 1.
        const double part = (points[(i + 1) * axes - 1 - axis] + 1) / 2;
        const auto size = static_cast<double>(x.dim(axis + 2));
        const double at = aligned ? part * (size - 1) : part * size - 0.5;
        // Rounding as the grid's type does decides the ties between nearest pixels.
        stencil.Extend(grid.dtype() == DType::kFloat ? static_cast<float>(at) : at,
                       x.dim(axis + 2));
      }
      for (int64_t k = i / outputs * x.dim(1); k < (i / outputs + 1) * x.dim(1); ++k)
        exact.mutable_data<double>()[k * outputs + i % outputs] =
            stencil.Read(x.data<double>() + k * plane);
    }
  });
  return ConvertInto(exact, y);
}

// Where pixel `i` lies on an axis that runs from -1 to 1. A single aligned one is at 1, as in
// onnxruntime.
double GridCoordinate(int64_t i, int64_t size, bool aligned) {
  if (!aligned) return static_cast<double>(2 * i + 1 - size) / static_cast<double>(size);
  return size == 1 ? 1 : static_cast<double>(2 * i + 1 - size) / static_cast<double>(size - 1);
}

Status AffineGrid(KernelContext& c) {
  const Ints size = c.input(1).ToInts();
  if (size.size() != 4 && size.size() != 5) return Invalid("size must have 4 or 5 elements");
  const Shape image(size.begin() + 2, size.end());
  const int64_t axes = std::ssize(image);
  RETURN_IF_ERROR(CheckInput(c, 0, "theta", c.input(0).dtype(), {kAnySize, axes, axes + 1}));
  Shape shape = image;
  shape.insert(shape.begin(), c.input(0).dim(0));
  shape.push_back(axes);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(0).dtype(), shape));
  if (y.size() == 0) return OkStatus();
  ASSIGN_OR_RETURN(Tensor exact, Temporary(DType::kDouble, shape));
  const std::vector<double> theta = c.input(0).ToDoubles();
  const bool aligned = c.op().Flag("align_corners");
  auto* out = exact.mutable_data<double>();
  for (int64_t n = 0; n < shape[0]; ++n) {
    Ints pixel(axes);
    do {
      // The last axis comes first, and a 1 for the translation last.
      double point[] = {1, 1, 1, 1};
      for (int64_t a = 0; a < axes; ++a)
        point[axes - 1 - a] = GridCoordinate(pixel[a], image[a], aligned);
      for (int64_t row = n * axes; row < (n + 1) * axes; ++row)
        *out++ = std::inner_product(point, point + axes + 1, &theta[row * (axes + 1)], 0.0);
    } while (NextIndex(pixel, image));
  }
  return ConvertInto(exact, y);
}

struct Deformation {
  // Fills `window`, as [channels, taps], for one output position of one image.
  void Read(int64_t image, int64_t position, std::vector<double>& window) const {
    const int64_t axes = std::ssize(plan.kernel);
    const int64_t taps = Product(plan.kernel);
    const int64_t outputs = Product(plan.output);
    const int64_t plane = Product(plan.input);
    const int64_t share = channels / groups;
    Stencil stencil(Stencil::kLinear, Stencil::kZeros, false);
    Ints tap(axes);
    for (int64_t i = 0; i < groups * taps; ++i, NextIndex(tap, plan.kernel)) {
      const int64_t row = image * groups * taps + i;
      stencil.Start();
      for (int64_t a = 0; a < axes; ++a) {
        const WindowAxis& axis = plan.window[a];
        const int64_t at = position / Product(plan.output, a + 1) % plan.output[a];
        const int64_t regular = at * axis.stride + tap[a] * axis.dilation - axis.pad_begin;
        stencil.Extend(
            static_cast<double>(regular) + offsets[(row * axes + a) * outputs + position],
            plan.input[a]);
      }
      const double gain = mask.empty() ? 1 : mask[row * outputs + position];
      for (int64_t k = i / taps * share; k < (i / taps + 1) * share; ++k)
        window[k * taps + i % taps] =
            gain * stencil.Read(x.data() + (image * channels + k) * plane);
    }
  }

  const WindowPlan& plan;
  int64_t channels;
  int64_t groups;  // of channels that share their offsets
  std::vector<double> x;
  std::vector<double> offsets;
  std::vector<double> mask;
};

Status DeformConv(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  const int64_t groups = c.op().Int("group", 1);
  const int64_t offset_groups = c.op().Int("offset_group", 1);
  RETURN_IF_ERROR(CheckSpatialAxes(x));
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::OfConvolution(c.op(), x.shape(), w.shape()));
  if (offset_groups < 1 || x.dim(1) % offset_groups != 0)
    return Invalid("the channels of X do not fit ", offset_groups, " offset groups");
  const int64_t taps = Product(plan.kernel);
  RETURN_IF_ERROR(CheckInput(c, 2, "offset", x.dtype(),
                             plan.OutputShape(x.dim(0), offset_groups * taps * (x.rank() - 2))));
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "B", x.dtype(), {w.dim(0)}));
  RETURN_IF_ERROR(CheckOptionalInput(c, 4, "mask", x.dtype(),
                                     plan.OutputShape(x.dim(0), offset_groups * taps)));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), w.dim(0))));
  ASSIGN_OR_RETURN(Tensor exact, Tensor::Allocate(DType::kDouble, y.shape()));
  const Deformation deformation{
      plan, x.dim(1), offset_groups, x.ToDoubles(), c.input(2).ToDoubles(), c.input(4).ToDoubles()};
  const std::vector<double> weights = w.ToDoubles();
  const std::vector<double> bias = c.input(3).ToDoubles();
  const int64_t depth = Product(w.shape(), 1);
  const int64_t outputs = Product(plan.output);
  c.pool().ParallelFor(x.dim(0) * outputs, w.size(), [&](int64_t begin, int64_t end) {
    std::vector<double> window(x.dim(1) * taps);
    for (int64_t i = begin; i < end; ++i) {
      deformation.Read(i / outputs, i % outputs, window);
      for (int64_t f = 0; f < w.dim(0); ++f) {
        const double* filter = weights.data() + f * depth;
        exact.mutable_data<double>()[(i / outputs * w.dim(0) + f) * outputs + i % outputs] =
            std::inner_product(filter, filter + depth,
                               window.data() + f / (w.dim(0) / groups) * depth,
                               bias.empty() ? 0 : bias[f]);
      }
    }
  });
  return ConvertInto(exact, y);
}

Status CheckDeformConv(KernelContext& c) { return CheckSpatialAxes(c.input(0)); }

Status CheckGridSample(KernelContext& c) {
  RETURN_IF_ERROR(CheckSpatialAxes(c.input(0)));
  return GridStencil(c.op()).status();
}

constexpr Kernel kKernels[] = {
    {"AffineGrid", 1, AffineGrid},
    Kernel{"DeformConv", 1, DeformConv}.Checking(CheckDeformConv),
    Kernel{"GridSample", 1, GridSample}.Checking(CheckGridSample),
};

}  // namespace

absl::Span<const Kernel> SamplingKernels() { return kKernels; }

}  // namespace tenon::core
