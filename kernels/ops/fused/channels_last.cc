// Moves images into and out of the layout with the channels last, and pools them in it.
#include <limits>

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/strided.h"
#include "kernels/math/row_sums.h"
#include "kernels/product/window_plan.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {
namespace {

Status CheckImage(const Tensor& x) {
  return x.rank() >= 3 ? OkStatus() : Invalid("its input must have a rank of 3 or more");
}

template <Ints (*kPermutation)(int)>
Status Rearrange(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckImage(x));
  const Ints perm = kPermutation(x.rank());
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), Permute(x.shape(), perm)));
  CopyTransposed(x, perm, y, c.pool());
  return OkStatus();
}

// The taps [first, end) of one output's window that lie in [low, high).
struct Reach {
  Reach(const WindowAxis& axis, int64_t output, int64_t low, int64_t high)
      : start(output * axis.stride - axis.pad_begin),
        first(start >= low ? 0 : CeilDiv(low - start, axis.dilation)),
        end(start + axis.span() <= high ? axis.kernel : CeilDiv(high - start, axis.dilation)) {}

  int64_t size() const { return Max(end - first, 0); }

  int64_t start;
  int64_t first;
  int64_t end;
};

// Calls pool(pixels, outputs, step, y, taps) for runs of `outputs` windows of an image [N, H, W, C]
// that are alike, and start `step` elements apart. What ceil_mode adds past the padding is never
// counted in `taps`.
using Pooling = absl::FunctionRef<void(const simd::Pixels&, int64_t, int64_t, std::byte*, int64_t)>;

Status Pool(KernelContext& c, Pooling pool) {
  const Tensor& x = c.input(0);
  if (x.rank() != 4) return Invalid("its input must have a rank of 4");
  ASSIGN_OR_RETURN(const WindowPlan plan, WindowPlan::Make(c.op(), ChannelsFirst(x.shape()),
                                                           c.op().IntList("kernel_shape"), 0));
  ASSIGN_OR_RETURN(Tensor y,
                   c.Output(0, x.dtype(), ChannelsLast(plan.OutputShape(x.dim(0), x.dim(3)))));
  if (y.size() == 0) return OkStatus();
  const bool counts_padding = c.op().Flag("count_include_pad");
  const auto reach = [&](int axis, int64_t output, bool padded) {
    const WindowAxis& window = plan.window[axis];
    return Reach(window, output, padded ? -window.pad_begin : 0,
                 plan.input[axis] + (padded ? window.pad_end : 0));
  };
  const int64_t channels = x.dim(3);
  const int64_t pixel_bytes = channels * BitWidth(x.dtype()) / 8;
  const WindowAxis& down = plan.window[0];
  const WindowAxis& across = plan.window[1];
  const auto pool_line = [&](int64_t line) {
    const Reach rows = reach(0, line % y.dim(1), false);
    const int64_t height = reach(0, line % y.dim(1), counts_padding).size();
    const int64_t top = line / y.dim(1) * x.dim(1) + rows.start + rows.first * down.dilation;
    for (int64_t column = 0; column < y.dim(2);) {
      const Reach columns = reach(1, column, false);
      const int64_t alike =
          columns.size() < across.kernel
              ? 1
              : Min((x.dim(2) - across.span() - columns.start) / across.stride + 1,
                    y.dim(2) - column);
      const int64_t corner = top * x.dim(2) + columns.start + columns.first * across.dilation;
      const bool is_empty = rows.size() == 0 || columns.size() == 0;
      pool({x.data() + (is_empty ? 0 : corner * pixel_bytes), rows.size(),
            down.dilation * x.dim(2) * channels, columns.size(), across.dilation * channels,
            channels},
           alike, across.stride * channels,
           y.mutable_data() + (line * y.dim(2) + column) * pixel_bytes,
           height * reach(1, column, counts_padding).size());
      column += alike;
    }
  };
  c.pool().ParallelFor(y.dim(0) * y.dim(1),
                       y.dim(2) * pixel_bytes * Min(Product(plan.kernel), 64) / 32,
                       [&](int64_t begin, int64_t end) {
                         for (int64_t line = begin; line < end; ++line) pool_line(line);
                       });
  return OkStatus();
}

Status MaxPool(KernelContext& c) {
  return Dispatch(Types<float, int8_t, uint8_t>(), c.input(0).dtype(), [&]<class T>() {
    return Pool(c, [](const simd::Pixels& x, int64_t outputs, int64_t step, std::byte* y,
                      int64_t taps) {
      if (taps > 0) return simd::MaxOfPixels(kDTypeOf<T>, x, outputs, step, y);
      std::fill_n(reinterpret_cast<T*>(y), outputs * x.channels, std::numeric_limits<T>::lowest());
    });
  });
}

void AveragePixels(const simd::Pixels& x, int64_t outputs, int64_t step, std::byte* y,
                   int64_t taps) {
  auto* sums = reinterpret_cast<float*>(y);
  std::fill_n(sums, outputs * x.channels, 0);
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t j = 0; j < x.columns; ++j) {
      const float* tap =
          reinterpret_cast<const float*>(x.data) + i * x.row_stride + j * x.column_stride;
      simd::Combine(simd::Operation::kAdd, {sums, x.channels}, {tap, step}, sums, outputs,
                    x.channels);
    }
  }
  const auto divisor = static_cast<float>(Max(taps, 1));
  simd::Combine(simd::Operation::kDiv, {sums}, {&divisor, 0, true}, sums, 1, outputs * x.channels);
}

Status AveragePool(KernelContext& c) {
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  return Pool(c, AveragePixels);
}

Status GlobalAveragePool(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckType(c, 0, "X", DType::kFloat));
  RETURN_IF_ERROR(CheckImage(x));
  Shape shape = x.shape();
  std::fill(shape.begin() + 1, shape.end() - 1, 1);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, shape));
  if (y.size() == 0) return OkStatus();
  SumMiddleAxis(x.Reshaped({x.dim(0), x.size() / y.size(), x.dim(-1)}), /*averages=*/true, y,
                c.pool());
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"tenon.AveragePool", 1, AveragePool, Kernel::kRaw},
    {"tenon.ChannelsFirst", 1, Rearrange<ToChannelsFirst>, Kernel::kMoves},
    {"tenon.ChannelsLast", 1, Rearrange<ToChannelsLast>, Kernel::kMoves},
    {"tenon.GlobalAveragePool", 1, GlobalAveragePool, Kernel::kRaw},
    {"tenon.MaxPool", 1, MaxPool, Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> FusedChannelsLastKernels() { return kKernels; }

}  // namespace tenon::core
