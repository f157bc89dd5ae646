#include "kernels/strided.h"

#include <cstring>

#include "kernels/dispatch.h"

namespace tenon::core {
namespace {

template <int64_t kWidth>
void CopyRow(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
             int64_t count) {
  if (from_step == 1 && to_step == 1) {
    std::memcpy(to, from, count * kWidth);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kWidth, from + i * from_step * kWidth, kWidth);
  }
}

}  // namespace

Ints Strides(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

Ints BroadcastStrides(const Shape& shape, size_t rank) {
  Ints strides = Strides(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto dim = result.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++dim) {
    if (*dim == 1) *dim = *other;
    if (*other != 1 && *other != *dim) {
      return Invalid(ToString(a), " and ", ToString(b), " do not broadcast");
    }
  }
  return result;
}

bool NextIndex(Ints& index, const Shape& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

RowWalk::RowWalk(const Shape& shape, absl::Span<const Ints> strides) {
  for (size_t i = 0; i < shape.size(); ++i) {
    size_ *= shape[i];
    if (shape[i] == 1) continue;
    Axis axis{shape[i], {}};
    bool merges = !axes_.empty();
    for (size_t k = 0; k < strides.size(); ++k) {
      axis.strides[k] = strides[k][i];
      merges = merges && axes_.back().strides[k] == axis.strides[k] * axis.size;
    }
    if (merges) {
      axes_.back() = {axes_.back().size * axis.size, axis.strides};
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) axes_.push_back({1, {}});
}

void RowWalk::Run(ThreadPool& pool, int64_t cost,
                  absl::FunctionRef<void(const Offsets&, int64_t)> row) const {
  pool.ParallelFor(size_, cost, [&](int64_t begin, int64_t end) {
    const size_t last = axes_.size() - 1;
    Ints index(axes_.size());
    Offsets at{};
    const auto advance = [&](size_t axis, int64_t by) {
      index[axis] += by;
      for (size_t k = 0; k < at.size(); ++k) at[k] += by * axes_[axis].strides[k];
    };
    int64_t rest = begin;
    for (size_t axis = axes_.size(); axis-- > 0 && rest > 0; rest /= axes_[axis].size) {
      advance(axis, rest % axes_[axis].size);
    }
    while (begin < end) {
      const int64_t count = std::min(axes_[last].size - index[last], end - begin);
      row(at, count);
      begin += count;
      advance(last, -index[last]);
      for (size_t axis = last; axis-- > 0;) {
        advance(axis, 1);
        if (index[axis] < axes_[axis].size) break;
        advance(axis, -index[axis]);
      }
    }
  });
}

void CopyRegion(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to,
                const Layout& target, ThreadPool& pool) {
  const int64_t width = BitWidth(from.dtype()) / 8;
  const auto copy = DispatchWidth(from.dtype(), []<int64_t kWidth>() { return &CopyRow<kWidth>; });
  const RowWalk walk(shape, {source.strides, target.strides});
  walk.Run(pool, 1, [&](const RowWalk::Offsets& at, int64_t count) {
    copy(from.data() + (source.offset + at[0]) * width, walk.steps()[0],
         to.mutable_data() + (target.offset + at[1]) * width, walk.steps()[1], count);
  });
}

void CopyStrided(const Tensor& from, const Layout& source, Tensor& to, ThreadPool& pool) {
  CopyRegion(to.shape(), from, source, to, {0, Strides(to.shape())}, pool);
}

void CopyBroadcast(const Tensor& from, Tensor& to, ThreadPool& pool) {
  CopyStrided(from, {0, BroadcastStrides(from.shape(), to.rank())}, to, pool);
}

Shape Permute(const Shape& shape, const Ints& perm) {
  Shape result;
  for (const int64_t axis : perm) result.push_back(shape[axis]);
  return result;
}

void CopyTransposed(const Tensor& from, const Ints& perm, Tensor& to, ThreadPool& pool) {
  CopyStrided(from, {0, Permute(Strides(from.shape()), perm)}, to, pool);
}

StatusOr<Tensor> Transposed(const Tensor& from, const Ints& perm, ThreadPool& pool) {
  ASSIGN_OR_RETURN(Tensor to, Tensor::Allocate(from.dtype(), Permute(from.shape(), perm)));
  CopyTransposed(from, perm, to, pool);
  return to;
}

}  // namespace tenon::core
