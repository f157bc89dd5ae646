

#include "graph/operators/axes.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/strided.h"
#include "kernels/math/activation.h"
#include "kernels/product/convolution.h"

namespace tenon::core {
namespace {

// Doubles have no tuned path.
void ConvolveDoubles(KernelContext& c, const WindowPlan& plan, Tensor& y) {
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
      double* out = y.mutable_data<double>() + i * outputs;
      std::fill_n(out, outputs, bias ? bias.data<double>()[filter] : 0);
      for (int64_t k = 0; k < channels * taps.size(); ++k) {
        const double* in =
            c.input(0).data<double>() + (i / filters * channels + k / taps.size()) * plane;
        const double weight = w.data<double>()[filter * channels * taps.size() + k];
        for (const TapRun run : taps[k % taps.size()]) {
          for (int64_t j = 0; j < run.count; ++j)
            out[run.to + j] += weight * in[run.from + j * taps.step()];
        }
      }
    }
  });
}

// For filters that are not packed, and outnumber the windows. Packing them would cost more than the
// product, so the windows are unfolded into its right operand, and the filters read where they lie.
void ConvolveUnfolded(KernelContext& c, const WindowPlan& plan, Tensor& y) {
  const Tensor& w = c.input(1);
  const int64_t plane = Product(plan.input);
  const int64_t outputs = Product(plan.output);
  const int64_t windows = y.dim(0) * outputs;
  const int64_t depth = Product(w.shape(), 1);
  const Taps taps(plan, 0, outputs);
  const Scratch<float> unfolded(depth * windows, 0);
  for (int64_t image = 0; image < y.dim(0); ++image) {
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      for (const TapRun run : taps[tap]) {
        const float* from = c.input(0).data<float>() + image * w.dim(1) * plane + run.from;
        float* to = &unfolded[tap * windows + image * outputs + run.to];
        for (int64_t i = 0; i < w.dim(1); ++i, from += plane, to += taps.size() * windows) {
          for (int64_t j = 0; j < run.count; ++j) to[j] = from[j * taps.step()];
        }
      }
    }
  }
  const Scratch<float> sums(w.dim(0) * windows);
  Multiply(Left::Of(w.bytes().data(), w.dim(0), depth * simd::kCellBytes, depth),
           PackedRight(Matrix::Of(unfolded.data(), depth, windows), PackedRight::kBorrowed),
           {sums.data(), windows}, c.pool());
  const float* bias = c.input(2).data<float>();
  for (int64_t i = 0; i < y.dim(0) * y.dim(1); ++i) {
    const int64_t filter = i % y.dim(1);
    const float* from = &sums[filter * windows + i / y.dim(1) * outputs];
    std::transform(from, from + outputs, y.mutable_data<float>() + i * outputs,
                   [&](float sum) { return bias ? sum + bias[filter] : sum; });
  }
}

StatusOr<Tensor> ConvolveInputs(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::OfConvolution(c.op(), x.shape(), w.shape()));
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "B", x.dtype(), {w.dim(0)}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), w.dim(0))));
  if (y.size() == 0) return y;
  if (x.dtype() == DType::kDouble) {
    ConvolveDoubles(c, plan, y);
  } else if (!c.is_prepared() && c.op().Int("group", 1) == 1 && w.size() > 0 &&
             y.size() / y.dim(1) < y.dim(1)) {
    ConvolveUnfolded(c, plan, y);
  } else {
    RETURN_IF_ERROR(ConvolveChannelsFirst(c, plan, {x}, {w}, c.input(2).data<float>(), y));
  }
  return y;
}

Status Conv(KernelContext& c) { return ConvolveInputs(c).status(); }

// activation(Conv(X, W, B) + Z)
StatusOr<Activation> FusedActivation(const KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 4, 1));
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  RETURN_IF_ERROR(CheckType(c, 1, "W", DType::kFloat));
  absl::Span<const float> parameters = c.op().List<float>("activation_params");
  return Activation::Named(c.op().String("activation", ""), parameters, parameters);
}

Status FusedConv(KernelContext& c) {
  ASSIGN_OR_RETURN(const Activation activation, FusedActivation(c));
  ASSIGN_OR_RETURN(Tensor y, ConvolveInputs(c));
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "Z", DType::kFloat, y.shape()));
  const float* z = c.input(3).data<float>();
  auto* out = y.mutable_data<float>();
  c.pool().ParallelFor(y.size(), 2, [&](int64_t begin, int64_t end) {
    if (z) std::transform(out + begin, out + end, z + begin, out + begin, std::plus<>());
    Activate(activation, out + begin, end - begin);
  });
  return OkStatus();
}

// Fills `columns` with one group's weights, [rows, channels], times `count` positions of its
// channels.
void MultiplyChannels(const float* w, int64_t rows, int64_t channels, const float* x, int64_t plane,
                      int64_t count, float* columns, ThreadPool& pool) {
  Multiply(Matrix::Of(w, rows, channels),
           PackedRight({x, channels, count, plane, 1}, PackedRight::kBorrowed), {columns, count},
           pool);
}

void MultiplyChannels(const double* w, int64_t rows, int64_t channels, const double* x,
                      int64_t plane, int64_t count, double* columns, ThreadPool& /*pool*/) {
  std::fill_n(columns, rows * count, 0);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < channels; ++k) {
      for (int64_t j = 0; j < count; ++j)
        columns[row * count + j] += w[row * channels + k] * x[k * plane + j];
    }
  }
}

// From [groups * channels, rows...] to [groups, rows, channels].
StatusOr<Tensor> TransposeGroups(const Tensor& w, int64_t groups, ThreadPool& pool) {
  const int64_t channels = w.dim(0) / groups;
  const int64_t rows = Product(w.shape(), 1);
  ASSIGN_OR_RETURN(Tensor transposed, Tensor::Allocate(w.dtype(), {groups, rows, channels}));
  CopyTransposed(w.Reshaped({groups, channels, rows}), {0, 2, 1}, transposed, pool);
  return transposed;
}

std::optional<Preparation> PrepareConvTranspose(const Op& op, const ConstantInputs& inputs) {
  const std::optional<MatMulOperand> w = ConstantWeights(inputs, 1, -1);
  const int64_t groups = op.Int("group", 1);
  if (!w || w->values.rank() < 3 || groups < 1 || w->values.dim(0) % groups != 0)
    return std::nullopt;
  const auto make = [=] {
    ThreadPool caller_only(1);
    const StatusOr<Tensor> transposed = TransposeGroups(Widened(*w).values, groups, caller_only);
    return transposed.ok() ? std::any(*transposed) : std::any();
  };
  return Preparation{make, {1}, {1}, absl::StrCat("transposed in ", groups, " groups")};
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
  ASSIGN_OR_RETURN(Tensor scratch, Temporary(y.dtype(), {rows, stretch}));
  T* columns = scratch.mutable_data<T>();
  const auto* prepared = c.state<Tensor>();
  ASSIGN_OR_RETURN(const Tensor weights,
                   prepared ? *prepared : TransposeGroups(w, groups, c.pool()));
  for (int64_t first = 0; first < plane; first += stretch) {
    const int64_t count = Min(stretch, plane - first);
    const Taps taps(plan, first, first + count);
    for (int64_t i = 0; i < y.dim(0) * groups; ++i) {
      MultiplyChannels(weights.data<T>() + i % groups * rows * channels, rows, channels,
                       c.input(0).data<T>() + i * channels * plane + first, plane, count, columns,
                       c.pool());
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
  if (groups < 1 || w.dim(0) % groups != 0 || x.dim(1) != w.dim(0) ||
      !ByteSize(w.dtype(), {groups, w.dim(1)}).ok()) {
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
    {"Conv", 1, Conv, Kernel::kComputes, PrepareFilters<1>},
    {"ConvTranspose", 1, ConvTranspose, Kernel::kComputes, PrepareConvTranspose},
    Kernel{"com.microsoft.FusedConv", 1, FusedConv, Kernel::kComputes, PrepareFilters<1>}.Checking(
        CheckOperands<FusedActivation>),
};

}  // namespace

absl::Span<const Kernel> ConvKernels() { return kKernels; }

}  // namespace tenon::core
