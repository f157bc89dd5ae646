// Turns tensors of indices into checked positions, and copies from them.
#pragma once

#include <cstring>

#include "graph/base/status.h"
#include "graph/tensor/tensor.h"
#include "kernels/base/thread_pool.h"

namespace tenon::core {

// Single elements are common, and copying one should not cost a call.
inline void CopyBlock(const std::byte* from, std::byte* to, int64_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

// For each of `indices`, the element of a tensor of `shape` that has the same coordinates, except
// that the index is the one along `axis`.
StatusOr<Ints> ElementPositions(const Shape& shape, const Tensor& indices, int axis);

// For each tuple along the last axis of `indices`, the block of a tensor of `shape` that it names.
// The tuples are shared out evenly over its first `batch` axes, and must fit in the rest.
StatusOr<Ints> TuplePositions(const Shape& shape, const Tensor& indices, int64_t batch);

// Fills `to` with the equal blocks of `from` that lie at `positions`.
void CopyBlocks(const Tensor& from, const Ints& positions, Tensor& to, ThreadPool& pool);

// Fills `to` with the slices of `from` at `indices` along `axis`, each of which is in range.
void CopySlices(const Tensor& from, int axis, absl::Span<const int64_t> indices, Tensor& to,
                ThreadPool& pool);

}  // namespace tenon::core
