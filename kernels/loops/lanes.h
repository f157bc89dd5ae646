// Brings the axes that an operator works along into contiguous rows.
#pragma once

#include "absl/functional/function_ref.h"
#include "graph/operators/axes.h"
#include "graph/tensor/tensor.h"
#include "kernels/base/thread_pool.h"

namespace tenon::core {

// A lane is the elements along the masked axes, at one position of all the others.
class Lanes {
 public:
  // Copies `x` only if the masked axes are not the last.
  static StatusOr<Lanes> Of(const Tensor& x, const AxisMask& mask, ThreadPool& pool);

  // In the row-major order of the other axes.
  int64_t count() const { return count_; }
  int64_t length() const { return length_; }
  template <class T>
  absl::Span<const T> lane(int64_t i) const {
    return absl::MakeConstSpan(rows_.data<T>() + i * length_, length_);
  }

  // Calls `visit` for each lane, in parallel. `cost` is per element.
  void ForEach(int64_t cost, absl::FunctionRef<void(int64_t)> visit) const;

  // Fills `y`, which has the shape of `x`: `write` fills the lane that it is given.
  Status Transform(Tensor& y, int64_t cost, absl::FunctionRef<void(int64_t, void*)> write) const;
  // The same, but `write` fills the adjacent lanes [begin, end).
  Status TransformRanges(Tensor& y, int64_t cost,
                         absl::FunctionRef<void(int64_t, int64_t, void*)> write) const;

 private:
  Tensor rows_;
  Ints perm_;  // empty if nothing was moved
  int64_t count_ = 1;
  int64_t length_ = 1;
  ThreadPool* pool_ = nullptr;
};

}  // namespace tenon::core
