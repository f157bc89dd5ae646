#include "graph/operators/pad.h"

#include <cstring>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

// Where position `i` of a padded axis reads from, counting from the first element kept.
int64_t Source(std::string_view mode, int64_t i, int64_t size) {
  const auto modulo = [&](int64_t period) {
    return i >= -period && i < period ? i + (i < 0 ? period : 0) : (i % period + period) % period;
  };
  if (mode == "wrap") return modulo(size);
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(i, 0, size - 1);
  const int64_t phase = modulo(2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

// Fills the margins of `y` from its middle, one axis after the other.
void ExtendEdges(std::string_view mode, Shape filled, Layout layout, const Ints& before, Tensor& y,
                 ThreadPool& pool) {
  for (int axis = y.rank() - 1; axis >= 0; --axis) {
    const int64_t size = filled[axis];
    const int64_t stride = layout.strides[axis];
    // A run of positions whose sources are evenly spaced is one copy.
    const auto extend = [&](int64_t i, int64_t end) {
      for (; i < end; i += filled[axis]) {
        const int64_t first = Source(mode, i, size);
        const int64_t step = Source(mode, i + 1, size) - first;
        int64_t count = 1;
        while (i + count < end && Source(mode, i + count, size) == first + count * step) ++count;
        filled[axis] = count;
        Layout source{layout.offset + first * stride, layout.strides};
        source.strides[axis] *= step;
        CopyRegion(filled, y, source, y, {layout.offset + i * stride, layout.strides}, pool);
      }
    };
    extend(-before[axis], 0);
    extend(size, y.dim(axis) - before[axis]);
    filled[axis] = y.dim(axis);
    layout.offset -= before[axis] * stride;
  }
}

Status FillWithValue(KernelContext& c, Tensor& y) {
  const Tensor given = c.Param("value", 2);
  if (given.size() == 0) {
    std::memset(y.mutable_data(), 0, y.byte_size());
    return OkStatus();
  }
  if (given.size() != 1) return Invalid("its value is ", ToString(given), ", not one element");
  ASSIGN_OR_RETURN(const Tensor value, Convert(given, y.dtype()));
  CopyBroadcast(value.Reshaped({}), y, c.pool());
  return OkStatus();
}

StatusOr<std::string_view> ModeOf(const Op& op) {
  constexpr std::string_view kModes[] = {"constant", "edge", "reflect", "wrap"};
  ASSIGN_OR_RETURN(const int mode, Choice(op, "mode", "constant", kModes));
  return kModes[mode];
}

Status Pad(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Ints axes = c.input(3).ToInts();
  ASSIGN_OR_RETURN(const Ints pads, PadsPerAxis(c.Param("pads", 1).ToInts(),
                                                c.input(3) ? &axes : nullptr, x.rank()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), PaddedDims(x.shape(), pads)));
  if (y.size() == 0) return OkStatus();

  // A negative pad crops.
  Shape kept;
  Ints before;
  Layout source{0, Strides(x.shape())};
  Layout target{0, Strides(y.shape())};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t cropped = Max(-pads[axis], 0);
    kept.push_back(Max(x.dim(axis) - cropped + Min(pads[axis + x.rank()], 0), 0));
    before.push_back(Max(pads[axis], 0));
    source.offset += cropped * source.strides[axis];
    target.offset += before[axis] * target.strides[axis];
  }
  ASSIGN_OR_RETURN(const std::string_view mode, ModeOf(c.op()));
  if (mode == "constant") {
    RETURN_IF_ERROR(FillWithValue(c, y));
  } else if (Product(kept) == 0) {
    return Invalid("an empty tensor cannot be padded in mode '", mode, "'");
  }
  CopyRegion(kept, x, source, y, target, c.pool());
  if (mode != "constant") ExtendEdges(mode, kept, target, before, y, c.pool());
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"Pad", 1, Pad, Kernel::kMoves}.Checking(CheckAttributes<ModeOf>),
};

}  // namespace

absl::Span<const Kernel> PadKernels() { return kKernels; }

}  // namespace tenon::core
