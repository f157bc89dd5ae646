#include "graph/operators/layout.h"

#include "graph/operators/axes.h"
#include "graph/operators/slice.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/concat_split.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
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
  ASSIGN_OR_RETURN(const SlicedAxes sliced,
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
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), LeadingPart(parts).rank()));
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

Status Tile(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Ints repeats = c.input(1).ToInts();
  ASSIGN_OR_RETURN(const Shape shape, TiledDims(x.shape(), repeats));
  // An axis of copies goes before each axis of the input, which is broadcast along it.
  Shape from;
  Shape to;
  for (int axis = 0; axis < x.rank(); ++axis) {
    from.insert(from.end(), {1, x.dim(axis)});
    to.insert(to.end(), {repeats[axis], x.dim(axis)});
  }
  RETURN_IF_ERROR(ByteSize(x.dtype(), to).status());
  ASSIGN_OR_RETURN(const Tensor y, c.Output(0, x.dtype(), shape));
  Tensor copies = y.Reshaped(to);
  CopyBroadcast(x.Reshaped(from), copies, c.pool());
  return OkStatus();
}

// The output, of `shape`, is a transposition of the input with its axes cut into `parts`.
Status Regroup(KernelContext& c, const Shape& parts, const Ints& perm, const Shape& shape) {
  ASSIGN_OR_RETURN(const Tensor y, c.Output(0, c.input(0).dtype(), shape));
  Tensor moved = y.Reshaped(Permute(parts, perm));
  CopyTransposed(c.input(0).Reshaped(parts), perm, moved, c.pool());
  return OkStatus();
}

StatusOr<int> PutsChannelsFirst(const Op& op) { return Choice(op, "mode", "DCR", {"DCR", "CRD"}); }

Status DepthToSpace(KernelContext& c) {
  const Shape& x = c.input(0).shape();
  ASSIGN_OR_RETURN(const int64_t block, BlockSize(c.op()));
  if (x.size() != 4 || x[1] % (block * block) != 0) {
    return Invalid("its input must have rank 4, and channels in multiples of ", block * block);
  }
  const Shape y = DepthToSpaceDims(x, block);
  ASSIGN_OR_RETURN(const int channels_first, PutsChannelsFirst(c.op()));
  return channels_first ? Regroup(c, {x[0], y[1], block, block, x[2], x[3]}, {0, 1, 4, 2, 5, 3}, y)
                        : Regroup(c, {x[0], block, block, y[1], x[2], x[3]}, {0, 3, 4, 1, 5, 2}, y);
}

Status SpaceToDepth(KernelContext& c) {
  const Shape& x = c.input(0).shape();
  ASSIGN_OR_RETURN(const int64_t block, BlockSize(c.op()));
  if (x.size() != 4 || x[2] % block != 0 || x[3] % block != 0) {
    return Invalid("its input must have rank 4, and a height and width in multiples of ", block);
  }
  const Shape y = SpaceToDepthDims(x, block);
  ASSIGN_OR_RETURN(const int channels_first, PutsChannelsFirst(c.op()));
  return Regroup(c, {x[0], x[1], y[2], block, y[3], block},
                 channels_first ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4}, y);
}

Status Trilu(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() < 2) return Invalid("its input is not a matrix");
  const Ints given = c.input(1) ? c.input(1).ToInts() : Ints{0};
  if (given.size() != 1) return Invalid("its k is not a scalar");
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (y.size() == 0) return OkStatus();
  const bool upper = c.op().Flag("upper", true);
  const int64_t columns = x.dim(-1);
  const int64_t k = std::clamp(given[0], -x.dim(-2), columns);
  const int64_t width = BitWidth(x.dtype()) / 8;
  std::fill_n(y.mutable_data(), y.byte_size(), std::byte{0});
  for (int64_t row = 0; row < x.size() / columns; ++row) {
    const int64_t diagonal = row % x.dim(-2) + k;
    const int64_t begin = upper ? std::clamp<int64_t>(diagonal, 0, columns) : 0;
    const int64_t end = upper ? columns : std::clamp<int64_t>(diagonal + 1, 0, columns);
    const int64_t at = (row * columns + begin) * width;
    std::copy_n(x.data() + at, (end - begin) * width, y.mutable_data() + at);
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"Concat", 1, Concat, Kernel::kMoves}.Reusing(0, 0),
    Kernel{"DepthToSpace", 1, DepthToSpace, Kernel::kMoves}.Checking(
        CheckAttributes<PutsChannelsFirst>),
    {"Expand", 1, Expand, Kernel::kMoves},
    {"DynamicSlice Slice", 1, Slice, Kernel::kMoves},
    Kernel{"SpaceToDepth", 1, SpaceToDepth, Kernel::kMoves}.Checking(
        CheckAttributes<PutsChannelsFirst>),
    {"Split", 1, Split, Kernel::kMoves},
    {"Tile", 1, Tile, Kernel::kMoves},
    {"Transpose", 1, Transpose, Kernel::kMoves},
    {"Trilu", 1, Trilu, Kernel::kMoves},
};

}  // namespace

absl::Span<const Kernel> LayoutKernels() { return kKernels; }

}  // namespace tenon::core
