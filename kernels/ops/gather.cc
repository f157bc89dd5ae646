#include "graph/formulas/gather.h"

#include <cstring>

#include "graph/formulas/slice.h"
#include "kernels/kernel.h"

namespace tenon {
namespace {

Status Gather(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  Ints indices = c.input(1).ToInts();
  for (int64_t& index : indices) {
    ASSIGN_OR_RETURN(index, ResolveIndex(index, x.dim(axis)));
  }
  ASSIGN_OR_RETURN(Tensor y,
                   c.Output(0, x.dtype(), GatherDims(x.shape(), c.input(1).shape(), axis)));
  if (y.size() == 0) return OkStatus();
  const int64_t bytes = Product(x.shape(), axis + 1) * BitWidth(x.dtype()) / 8;
  const int64_t count = std::ssize(indices);
  c.pool().ParallelFor(y.byte_size() / bytes, bytes / 8 + 10, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / count * x.dim(axis) + indices[i % count];
      std::memcpy(y.mutable_data() + i * bytes, x.data() + row * bytes, bytes);
    }
  });
  return OkStatus();
}

Status GatherNd(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& indices = c.input(1);
  if (indices.rank() == 0) return Invalid("its indices are a scalar");
  const int64_t batch = c.op().Int("batch_dims", 0);
  const int64_t depth = indices.dim(-1);
  ASSIGN_OR_RETURN(const Shape shape, GatherNdDims(x.shape(), indices.shape(), batch, depth));
  if (!std::equal(shape.begin(), shape.begin() + batch, x.shape().begin())) {
    return Invalid("its inputs differ in their batch axes");
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  const int64_t bytes = Product(x.shape(), batch + depth) * BitWidth(x.dtype()) / 8;
  const int64_t tuples = Product(indices.shape(), 0, indices.rank() - 1);
  const int64_t per_batch = Product(indices.shape(), batch, indices.rank() - 1);
  const int64_t* next = indices.data<int64_t>();
  for (int64_t i = 0; i < tuples; ++i) {
    int64_t row = i / per_batch;
    for (int64_t axis = batch; axis < batch + depth; ++axis) {
      ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(*next++, x.shape()[axis]));
      row = row * x.shape()[axis] + index;
    }
    std::copy_n(x.data() + row * bytes, bytes, y.mutable_data() + i * bytes);
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Gather", 1, Gather, Kernel::kMoves},
    {"GatherND", 1, GatherNd, Kernel::kMoves},
};

}  // namespace

absl::Span<const Kernel> GatherKernels() { return kKernels; }

}  // namespace tenon
