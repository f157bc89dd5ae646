// Walks and copies tensors through strides. Slicing, transposing, broadcasting and padding are all
// a choice of strides.
#pragma once

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graph/base/status.h"
#include "graph/tensor/tensor.h"
#include "kernels/base/thread_pool.h"

namespace tenon::core {

// In elements, for a row-major tensor.
Ints Strides(const Shape& shape);

// The strides that read a tensor of `shape` as one of `rank` axes, with 0 where it is stretched.
Ints BroadcastStrides(const Shape& shape, size_t rank);

StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// Steps `index` to the next position in row-major order. After the last, gives false and zeros.
bool NextIndex(Ints& index, const Shape& shape);

// Walks one shape for up to four operands at once, a row at a time. Axes are merged where every
// operand allows it, so rows are as long as they can be.
class RowWalk {
 public:
  using Offsets = std::array<int64_t, 4>;

  RowWalk(const Shape& shape, absl::Span<const Ints> strides);

  // The stride of each operand along a row.
  const Offsets& steps() const { return axes_.back().strides; }

  // Calls `row` with each operand's offset and a count of elements. `cost` is per element.
  void Run(ThreadPool& pool, int64_t cost,
           absl::FunctionRef<void(const Offsets&, int64_t)> row) const;

  // The same for several rows at once, which spares short ones a call each.
  const Offsets& row_steps() const { return axes_[axes_.size() - 2].strides; }
  void RunRows(ThreadPool& pool, int64_t cost,
               absl::FunctionRef<void(const Offsets&, int64_t rows, int64_t count)> plane) const;

 private:
  struct Axis {
    int64_t size;
    Offsets strides;
  };
  absl::InlinedVector<Axis, 6> axes_;  // two or more
  int64_t size_ = 1;
};

// Where a region lies in a tensor, in elements.
struct Layout {
  int64_t offset = 0;
  Ints strides;
};

// Copies a region of `shape` between two tensors of one whole-byte element type.
void CopyRegion(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to,
                const Layout& target, ThreadPool& pool);

// Fills all of `to` from a region of its shape.
void CopyStrided(const Tensor& from, const Layout& source, Tensor& to, ThreadPool& pool);

// Fills `to` with `from`, stretched. Its shape must broadcast to that of `to`.
void CopyBroadcast(const Tensor& from, Tensor& to, ThreadPool& pool);

// Fills `to`, whose axis i is axis perm[i] of `from`.
void CopyTransposed(const Tensor& from, const Ints& perm, Tensor& to, ThreadPool& pool);
Shape Permute(const Shape& shape, const Ints& perm);
// Gives a temporary.
StatusOr<Tensor> Transposed(const Tensor& from, const Ints& perm, ThreadPool& pool);

}  // namespace tenon::core
