#include <cmath>
#include <limits>

#include "graph/operators/axes.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/product/window_plan.h"

namespace tenon::core {
namespace {

// The windows of a pooling, and the output that they fill a channel at a time.
struct Pooling {
  static StatusOr<Pooling> Of(KernelContext& c) {
    const Tensor& x = c.input(0);
    ASSIGN_OR_RETURN(const WindowPlan plan,
                     WindowPlan::Make(c.op(), x.shape(), c.op().IntList("kernel_shape"), 0));
    ASSIGN_OR_RETURN(const Tensor y, c.Output(0, x.dtype(), plan.OutputShape(x.dim(0), x.dim(1))));
    return Pooling{plan, x, y, Product(plan.input), Product(plan.output)};
  }

  // Calls `visit` for each channel of each image, in parallel.
  void ForEach(ThreadPool& pool, absl::FunctionRef<void(const Taps&, int64_t)> visit) const {
    if (y.size() == 0) return;
    const Taps taps(plan, 0, outputs);
    pool.ParallelFor(y.size() / outputs, outputs * taps.size(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) visit(taps, i);
    });
  }

  // Folds each window of a channel with `f`, and gives the results.
  template <class T, class F>
  T* Fold(const Taps& taps, int64_t channel, T start, F f) {
    const T* in = x.data<T>() + channel * plane;
    T* out = y.mutable_data<T>() + channel * outputs;
    std::fill_n(out, outputs, start);
    const int64_t step = taps.step();
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      for (const TapRun run : taps[tap]) {
        for (int64_t j = 0; j < run.count; ++j)
          out[run.to + j] = f(out[run.to + j], in[run.from + j * step]);
      }
    }
    return out;
  }

  WindowPlan plan;
  Tensor x;
  Tensor y;
  int64_t plane;
  int64_t outputs;
};

// Where in its channel each window first has its maximum; -1 for a window with none.
template <class T>
void FindMaxima(const Taps& taps, const T* in, absl::Span<const T> maxima, int64_t* places) {
  std::fill_n(places, maxima.size(), -1);
  for (int64_t tap = taps.size() - 1; tap >= 0; --tap) {
    for (const TapRun run : taps[tap]) {
      for (int64_t j = 0; j < run.count; ++j) {
        const int64_t place = run.from + j * taps.step();
        if (in[place] == maxima[run.to + j]) places[run.to + j] = place;
      }
    }
  }
}

int64_t ToColumnMajor(int64_t place, const Shape& shape) {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0; place /= shape[axis]) {
    result = result * shape[axis] + place % shape[axis];
  }
  return result;
}

// How many elements each window holds. What ceil_mode adds past the padding never counts.
std::vector<float> WindowSizes(const WindowPlan& plan, bool with_padding) {
  std::vector<float> sizes = {1};
  for (size_t i = 0; i < plan.window.size(); ++i) {
    const WindowAxis& axis = plan.window[i];
    const int64_t low = with_padding ? -axis.pad_begin : 0;
    const int64_t high = plan.input[i] + (with_padding ? axis.pad_end : 0);
    std::vector<float> longer;
    for (const float size : sizes) {
      for (int64_t output = 0; output < plan.output[i]; ++output) {
        const int64_t start = output * axis.stride - axis.pad_begin;
        const int64_t count = Min(CeilDiv(high - start, axis.dilation), axis.kernel) -
                              Max(CeilDiv(low - start, axis.dilation), 0);
        longer.push_back(size * static_cast<float>(Max(count, 0)));
      }
    }
    sizes = std::move(longer);
  }
  return sizes;
}

Status MaxPool(KernelContext& c) {
  ASSIGN_OR_RETURN(Pooling p, Pooling::Of(c));
  ASSIGN_OR_RETURN(Tensor indices,
                   c.num_outputs() > 1 ? c.Output(1, DType::kInt64, p.y.shape()) : Tensor());
  const bool column_major = c.op().Flag("storage_order");
  // A dilated window may miss the input. onnxruntime then gives the lowest finite value.
  const bool is_dilated =
      std::ranges::any_of(p.plan.window, [](const WindowAxis& axis) { return axis.dilation > 1; });
  const std::vector<float> sizes =
      is_dilated && p.y.size() > 0 ? WindowSizes(p.plan, false) : std::vector<float>();
  return Dispatch(With<Floats, int8_t, uint8_t>(), p.x.dtype(), [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    const T start = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    p.ForEach(c.pool(), [&](const Taps& taps, int64_t i) {
      T* maxima = p.Fold<T>(taps, i, start, [](T a, T b) { return std::max(a, b); });
      for (size_t j = 0; j < sizes.size(); ++j) {
        if (sizes[j] <= 0) maxima[j] = Limits::lowest();
      }
      if (!indices) return;
      int64_t* places = indices.mutable_data<int64_t>() + i * p.outputs;
      FindMaxima(taps, p.x.data<T>() + i * p.plane, absl::Span<const T>(maxima, p.outputs), places);
      for (int64_t j = 0; j < p.outputs; ++j) {
        if (int64_t& place = places[j]; place < 0) {
          maxima[j] = Limits::lowest();
        } else {
          place = i * p.plane + (column_major ? ToColumnMajor(place, p.plan.input) : place);
        }
      }
    });
    return OkStatus();
  });
}

Status AveragePool(KernelContext& c) {
  ASSIGN_OR_RETURN(Pooling p, Pooling::Of(c));
  if (p.y.size() == 0) return OkStatus();
  const std::vector<float> sizes = WindowSizes(p.plan, c.op().Flag("count_include_pad"));
  return Dispatch(Floats(), p.x.dtype(), [&]<class T>() {
    p.ForEach(c.pool(), [&](const Taps& taps, int64_t i) {
      T* sums = p.Fold<T>(taps, i, 0, std::plus<>());
      for (const float size : sizes) *sums++ /= std::max(size, 1.0F);
    });
    return OkStatus();
  });
}

Status LpPool(KernelContext& c) {
  if (c.op().Int("p", 2) < 1) return Invalid("p must be positive");
  ASSIGN_OR_RETURN(Pooling p, Pooling::Of(c));
  return Dispatch(Floats(), p.x.dtype(), [&]<class T>() {
    const auto power = static_cast<T>(c.op().Int("p", 2));
    p.ForEach(c.pool(), [&](const Taps& taps, int64_t i) {
      T* sums =
          p.Fold<T>(taps, i, 0, [=](T sum, T x) { return sum + std::pow(std::abs(x), power); });
      for (T& sum : absl::MakeSpan(sums, p.outputs)) sum = std::pow(sum, 1 / power);
    });
    return OkStatus();
  });
}

// The indices count in the output, as those that MaxPool gives for an input of that shape do.
Status MaxUnpool(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Window window, ResolveWindow(c.op(), c.op().IntList("kernel_shape")));
  RETURN_IF_ERROR(CheckInput(c, 0, "X", x.dtype(), Shape(window.size() + 2, kAnySize)));
  RETURN_IF_ERROR(CheckInput(c, 1, "I", DType::kInt64, x.shape()));
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "output_shape", DType::kInt64, {x.rank()}));
  Shape shape = x.shape();
  for (size_t i = 0; i < window.size(); ++i) shape[i + 2] = window[i].SpreadSize(shape[i + 2], 0);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), c.input(2) ? c.input(2).ToInts() : shape));
  std::fill_n(y.mutable_data(), y.byte_size(), std::byte{0});
  const int64_t width = BitWidth(x.dtype()) / 8;
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t place = c.input(1).data<int64_t>()[i];
    if (place < 0 || place >= y.size())
      return Invalid("the index ", place, " is outside an output of ", y.size(), " elements");
    std::copy_n(x.data() + i * width, width, y.mutable_data() + place * width);
  }
  return OkStatus();
}

using Summable = With<Floats, int32_t, int64_t>;

Status CheckCol2Im(KernelContext& c) {
  if (c.input(0).dtype() == DType::kUnknown) return OkStatus();
  return Dispatch(Summable(), c.input(0).dtype(), []<class T>() { return OkStatus(); });
}

Status Col2Im(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "input", x.dtype(), Shape(3, kAnySize)));
  const Shape block = c.input(2).ToInts();
  Shape shape = c.input(1).ToInts();
  RETURN_IF_ERROR(ByteSize(x.dtype(), shape).status());
  shape.insert(shape.begin(), {x.dim(0), 0});
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::Make(c.op(), shape, block, 1));
  if (x.dim(1) % Product(block) != 0 || x.dim(2) != Product(plan.output)) {
    return Invalid("its input, ", ToString(x), ", is not ", ToString(plan.output), " blocks of ",
                   ToString(block));
  }
  shape[1] = x.dim(1) / Product(block);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  if (y.size() == 0) return OkStatus();
  std::fill_n(y.mutable_data(), y.byte_size(), std::byte{0});
  const Taps taps(plan, 0, x.dim(2));
  return Dispatch(Summable(), x.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      ScatterAdd(taps, x.data<T>() + i * taps.size() * x.dim(2), x.dim(2),
                 y.mutable_data<T>() + i * Product(plan.input));
    }
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"AveragePool", 1, AveragePool}, Kernel{"Col2Im", 1, Col2Im}.Checking(CheckCol2Im),
    {"LpPool", 1, LpPool},           {"MaxPool", 1, MaxPool},
    {"MaxUnpool", 1, MaxUnpool},
};

}  // namespace

absl::Span<const Kernel> PoolKernels() { return kKernels; }

}  // namespace tenon::core
