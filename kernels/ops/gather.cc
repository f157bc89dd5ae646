#include "graph/operators/gather.h"

#include "graph/operators/slice.h"
#include "kernels/base/convert.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/indexing.h"
#include "kernels/loops/strided.h"
#include "kernels/product/packed_weights.h"

namespace tenon::core {
namespace {

Status Gather(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  ASSIGN_OR_RETURN(Tensor given, Temporary(DType::kInt64, c.input(1).shape()));
  RETURN_IF_ERROR(ConvertInto(c.input(1), given));
  const absl::Span<int64_t> indices(given.mutable_data<int64_t>(), given.size());
  for (int64_t& index : indices) {
    ASSIGN_OR_RETURN(index, ResolveIndex(index, x.dim(axis)));
  }
  ASSIGN_OR_RETURN(Tensor y,
                   c.Output(0, x.dtype(), GatherDims(x.shape(), c.input(1).shape(), axis)));
  const auto* table = c.state<PackedRight>();
  if (!table) {
    CopySlices(x, axis, indices, y, c.pool());
    return OkStatus();
  }
  if (axis == 0 || indices.size() <= 1) return ReadColumns(*table, indices, y, c.pool());
  ASSIGN_OR_RETURN(Tensor rows, Temporary(x.dtype(), {given.size(), x.dim(0)}));
  RETURN_IF_ERROR(ReadColumns(*table, indices, rows, c.pool()));
  Tensor columns = y.Reshaped({x.dim(0), given.size()});
  CopyTransposed(rows, {1, 0}, columns, c.pool());
  return OkStatus();
}

// An embedding table that an output layer has packed need not be kept as well.
std::optional<Preparation> PrepareGather(const Op& op, const ConstantInputs& inputs) {
  const Tensor table = inputs[0];
  if (table.rank() != 2 || (table.dtype() != DType::kFloat && table.dtype() != DType::kFloat16))
    return std::nullopt;
  const bool takes_rows = op.Int("axis", 0) % 2 == 0;
  return Preparation{nullptr, {0}, {0}, std::string(takes_rows ? kTransposedMatrix : kMatrix)};
}

Status GatherNd(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& indices = c.input(1);
  if (indices.rank() == 0) return Invalid("its indices are a scalar");
  const int64_t batch = c.op().Int("batch_dims", 0);
  const int64_t depth = indices.dim(-1);
  ASSIGN_OR_RETURN(const Shape shape, GatherNdDims(x.shape(), indices.shape(), batch, depth));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  if (y.size() == 0) return OkStatus();
  const int64_t batches = Product(x.shape(), 0, batch);
  if (batches == 0 || Product(indices.shape(), 0, indices.rank() - 1) % batches != 0)
    return Invalid("its inputs differ in their batch axes");
  ASSIGN_OR_RETURN(const Ints positions, TuplePositions(x.shape(), indices, batch));
  CopyBlocks(x, positions, y, c.pool());
  return OkStatus();
}

Status GatherElements(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  ASSIGN_OR_RETURN(const Ints positions, ElementPositions(x.shape(), c.input(1), axis));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), c.input(1).shape()));
  CopyBlocks(x, positions, y, c.pool());
  return OkStatus();
}

Status ReverseSequence(KernelContext& c) {
  const Tensor& x = c.input(0);
  const int64_t time = c.op().Int("time_axis", 0);
  const int64_t batch = c.op().Int("batch_axis", 1);
  if (x.rank() < 2 || (time != 0 && time != 1) || batch != 1 - time) {
    return Invalid("its time and batch axes must be the first two of its input");
  }
  const Ints lengths = c.input(1).ToInts();
  if (lengths.size() != x.shape()[batch]) {
    return Invalid("it has ", lengths.size(), " lengths for a batch of ", x.shape()[batch]);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (y.size() == 0) return OkStatus();
  const int64_t steps = x.shape()[time];
  const int64_t strides[] = {x.dim(1), 1};
  Ints positions(x.dim(0) * x.dim(1));
  for (int64_t b = 0; b < lengths.size(); ++b) {
    if (lengths[b] < 0 || lengths[b] > steps) {
      return Invalid("the length ", lengths[b], " is out of range for ", steps, " steps");
    }
    for (int64_t t = 0; t < steps; ++t) {
      const int64_t source = t < lengths[b] ? lengths[b] - 1 - t : t;
      positions[b * strides[batch] + t * strides[time]] =
          b * strides[batch] + source * strides[time];
    }
  }
  CopyBlocks(x, positions, y, c.pool());
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Gather", 1, Gather, Kernel::kMoves, PrepareGather},
    {"GatherElements", 1, GatherElements, Kernel::kMoves},
    {"GatherND", 1, GatherNd, Kernel::kMoves},
    {"ReverseSequence", 1, ReverseSequence, Kernel::kMoves},
};

}  // namespace

absl::Span<const Kernel> GatherKernels() { return kKernels; }

}  // namespace tenon::core
