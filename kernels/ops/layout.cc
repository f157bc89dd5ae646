#include "graph/formulas/axes.h"
#include "graph/formulas/slice.h"
#include "kernels/kernel.h"
#include "kernels/parts.h"
#include "kernels/strided.h"

namespace tenon {
namespace {

Status Transpose(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Ints perm, ResolvePermutation(c.op(), x.rank()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), Permute(x.shape(), perm)));
  CopyTransposed(x, perm, y, c.pool());
  return OkStatus();
}

Status Expand(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(x.shape(), c.input(1).ToInts()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  CopyBroadcast(x, y, c.pool());
  return OkStatus();
}

Status Slice(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Ints starts = c.Param("starts", 1).ToInts();
  const Ints ends = c.Param("ends", 2).ToInts();
  ASSIGN_OR_RETURN(const std::vector<SlicedAxis> sliced,
                   ResolveSlicedAxes(starts.size(), ends.size(), c.Param("axes", 3).ToInts(),
                                     c.input(4).ToInts(), x.rank()));
  Shape shape = x.shape();
  Layout source{0, Strides(shape)};
  for (size_t i = 0; i < sliced.size(); ++i) {
    const auto [axis, step] = sliced[i];
    const AxisRange<int64_t> range = SliceAxis(x.dim(axis), starts[i], ends[i], step);
    shape[axis] = range.length;
    if (range.length > 0) source.offset += range.first * source.strides[axis];
    if (range.length > 1) source.strides[axis] *= step;
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  CopyStrided(x, source, y, c.pool());
  return OkStatus();
}

Status Concat(KernelContext& c) {
  absl::InlinedVector<Tensor, 4> parts;
  for (int i = 0; i < c.num_inputs(); ++i) parts.push_back(c.input(i));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), parts[0].rank()));
  ASSIGN_OR_RETURN(const Shape shape, JoinedShape(parts, axis));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, parts[0].dtype(), shape));
  CopyJoined(parts, axis, y, c.pool());
  return OkStatus();
}

Status Split(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  Ints sizes = c.Param("split", 1).ToInts();
  if (sizes.empty())
    sizes = EvenParts<Ints>(x.dim(axis), c.num_outputs(), !c.op().Has("num_outputs"));
  if (sizes.size() != c.num_outputs()) {
    return Invalid("it has ", c.num_outputs(), " outputs for the sizes ", ToString(sizes));
  }
  RETURN_IF_ERROR(CheckParts(sizes, x.dim(axis)));
  Shape shape = x.shape();
  int64_t first = 0;
  for (int i = 0; i < c.num_outputs(); first += sizes[i++]) {
    shape[axis] = sizes[i];
    ASSIGN_OR_RETURN(Tensor y, c.Output(i, x.dtype(), shape));
    CopyPart(x, axis, first, y, c.pool());
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Concat", 1, Concat, Kernel::kMoves},       {"Expand", 1, Expand, Kernel::kMoves},
    {"Slice", 1, Slice, Kernel::kMoves},         {"Split", 1, Split, Kernel::kMoves},
    {"Transpose", 1, Transpose, Kernel::kMoves},
};

}  // namespace

absl::Span<const Kernel> LayoutKernels() { return kKernels; }

}  // namespace tenon
