#include "kernels/loops/lanes.h"

#include "absl/algorithm/container.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"

namespace tenon::core {

StatusOr<Lanes> Lanes::Of(const Tensor& x, const AxisMask& mask, ThreadPool& pool) {
  Lanes lanes;
  lanes.pool_ = &pool;
  lanes.rows_ = x;
  bool moves = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    moves |= !mask[axis] && x.dim(axis) > 1 && lanes.length_ > 1;
    (mask[axis] ? lanes.length_ : lanes.count_) *= x.dim(axis);
    lanes.perm_.push_back(axis);
  }
  if (!moves) {
    lanes.perm_.clear();
    return lanes;
  }
  absl::c_sort(lanes.perm_,
               [&](int64_t a, int64_t b) { return std::pair(mask[a], a) < std::pair(mask[b], b); });
  ASSIGN_OR_RETURN(lanes.rows_, Transposed(x, lanes.perm_, pool));
  return lanes;
}

void Lanes::ForEach(int64_t cost, absl::FunctionRef<void(int64_t)> visit) const {
  pool_->ParallelFor(count_, length_ * cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) visit(i);
  });
}

Status Lanes::Transform(Tensor& y, int64_t cost,
                        absl::FunctionRef<void(int64_t, void*)> write) const {
  const int64_t bytes = length_ * BitWidth(y.dtype()) / 8;
  return TransformRanges(y, cost, [&](int64_t begin, int64_t end, void* out) {
    for (int64_t i = begin; i < end; ++i)
      write(i, static_cast<std::byte*>(out) + (i - begin) * bytes);
  });
}

Status Lanes::TransformRanges(Tensor& y, int64_t cost,
                              absl::FunctionRef<void(int64_t, int64_t, void*)> write) const {
  if (y.size() == 0) return OkStatus();
  ASSIGN_OR_RETURN(Tensor rows, perm_.empty() ? y : Temporary(y.dtype(), rows_.shape()));
  const int64_t bytes = length_ * BitWidth(y.dtype()) / 8;
  pool_->ParallelFor(count_, length_ * cost, [&](int64_t begin, int64_t end) {
    write(begin, end, rows.mutable_data() + begin * bytes);
  });
  if (perm_.empty()) return OkStatus();
  Ints inverse(perm_.size());
  for (size_t i = 0; i < perm_.size(); ++i) inverse[perm_[i]] = static_cast<int64_t>(i);
  CopyTransposed(rows, inverse, y, *pool_);
  return OkStatus();
}

}  // namespace tenon::core
