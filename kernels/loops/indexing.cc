#include "kernels/loops/indexing.h"

#include <numeric>

#include "graph/operators/axes.h"
#include "graph/operators/slice.h"
#include "kernels/loops/strided.h"

namespace tenon::core {

StatusOr<Ints> ElementPositions(const Shape& shape, const Tensor& indices, int axis) {
  bool fits = indices.rank() == shape.size();
  for (int i = 0; fits && i < indices.rank(); ++i) fits = i == axis || indices.dim(i) <= shape[i];
  if (!fits) {
    return Invalid("indices of shape ", ToString(indices.shape()), " do not fit data of shape ",
                   ToString(shape));
  }
  Ints strides = Strides(shape);
  const int64_t step = std::exchange(strides[axis], 0);
  const int64_t size = shape[axis];
  const int64_t along = strides.back();
  const int64_t length = indices.dim(-1);
  Ints positions = indices.ToInts();
  Ints row(shape.size() - 1);
  for (int64_t* next = positions.begin(); next != positions.end();
       NextIndex(row, indices.shape())) {
    const int64_t first = std::inner_product(row.begin(), row.end(), strides.begin(), int64_t{0});
    for (int64_t i = 0; i < length; ++i, ++next) {
      if (*next < -size || *next >= size) return ResolveIndex(*next, size).status();
      *next = first + i * along + (*next < 0 ? *next + size : *next) * step;
    }
  }
  return positions;
}

StatusOr<Ints> TuplePositions(const Shape& shape, const Tensor& indices, int64_t batch) {
  Ints positions(Product(indices.shape(), 0, indices.rank() - 1));
  const int64_t per_batch = std::ssize(positions) / Product(shape, 0, batch);
  const Ints tuples = indices.ToInts();
  const int64_t* next = tuples.data();
  for (int64_t i = 0; i < positions.size(); ++i) {
    positions[i] = i / per_batch;
    for (int64_t axis = batch; axis < batch + indices.dim(-1); ++axis) {
      ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(*next++, shape[axis]));
      positions[i] = positions[i] * shape[axis] + index;
    }
  }
  return positions;
}

void CopyBlocks(const Tensor& from, const Ints& positions, Tensor& to, ThreadPool& pool) {
  if (to.size() == 0) return;
  const int64_t block = to.size() / std::ssize(positions);
  CopySlices(from.Reshaped({from.size() / block, block}), 0, positions, to, pool);
}

void CopySlices(const Tensor& from, int axis, absl::Span<const int64_t> indices, Tensor& to,
                ThreadPool& pool) {
  if (to.size() == 0) return;
  const int64_t bytes = Product(from.shape(), axis + 1) * BitWidth(from.dtype()) / 8;
  const int64_t count = std::ssize(indices);
  const int64_t outer_bytes = from.dim(axis) * bytes;
  pool.ParallelFor(to.byte_size() / bytes, bytes / 8 + 4, [&](int64_t begin, int64_t end) {
    const std::byte* outer = from.data() + begin / count * outer_bytes;
    int64_t next = begin % count;
    for (int64_t i = begin; i < end; ++i) {
      CopyBlock(outer + indices[next] * bytes, to.mutable_data() + i * bytes, bytes);
      if (++next < count) continue;
      next = 0;
      outer += outer_bytes;
    }
  });
}

}  // namespace tenon::core
