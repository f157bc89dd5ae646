#include "kernels/loops/strided.h"

#include <cstring>

#include "absl/algorithm/container.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

template <int64_t kWidth>
void CopyRow(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
             int64_t count) {
  if (from_step == 0 && to_step == 1) {
    std::array<std::byte, kWidth> element;
    std::memcpy(&element, from, kWidth);
    std::fill_n(reinterpret_cast<decltype(element)*>(to), count, element);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kWidth, from + i * from_step * kWidth, kWidth);
  }
}

// Where the source is contiguous along another axis than the target, those two axes make planes
// that are transposed in tiles. Gives false, having done nothing, if there are no such planes.
bool CopyByPlanes(const Tensor& from, const Ints& from_strides, Tensor& to, ThreadPool& pool) {
  Shape shape;
  Ints strides;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (to.dim(axis) == 1) continue;
    if (shape.empty() || strides.back() != from_strides[axis] * to.dim(axis)) {
      shape.push_back(1);
      strides.emplace_back();
    }
    shape.back() *= to.dim(axis);
    strides.back() = from_strides[axis];
  }
  const size_t across = std::ranges::find(strides, 1) - strides.begin();
  if (across + 1 >= shape.size() || to.size() == 0) return false;
  const int64_t columns = shape[across];
  const int64_t rows = shape.back();
  const int64_t row_stride = strides.back();
  Ints to_strides = Strides(shape);
  const int64_t column_stride = to_strides[across];
  // The walk is over tiles, and its last two operands count their first column and their first row.
  const int64_t tile = std::min(rows, columns) < 16 ? 2048 : 128;
  Ints column_of(shape.size());
  Ints row_of(shape.size());
  for (const size_t axis : {across, shape.size() - 1}) {
    shape[axis] = (shape[axis] + tile - 1) / tile;
    strides[axis] *= tile;
    to_strides[axis] *= tile;
    (axis == across ? column_of : row_of)[axis] = tile;
  }
  const RowWalk walk(shape, {strides, to_strides, column_of, row_of});
  walk.Run(pool, std::min(rows, tile) * std::min(columns, tile),
           [&](RowWalk::Offsets at, int64_t count) {
             for (; count > 0; --count) {
               simd::Transpose(from.data<float>() + at[0], row_stride, std::min(tile, rows - at[3]),
                               std::min(tile, columns - at[2]), to.mutable_data<float>() + at[1],
                               column_stride);
               for (size_t k = 0; k < at.size(); ++k) at[k] += walk.steps()[k];
             }
           });
  return true;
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
  while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, {}});
}

void RowWalk::Run(ThreadPool& pool, int64_t cost,
                  absl::FunctionRef<void(const Offsets&, int64_t)> row) const {
  RunRows(pool, cost, [&](Offsets at, int64_t rows, int64_t count) {
    for (; rows > 0; --rows) {
      row(at, count);
      for (size_t k = 0; k < at.size(); ++k) at[k] += row_steps()[k];
    }
  });
}

void RowWalk::RunRows(ThreadPool& pool, int64_t cost,
                      absl::FunctionRef<void(const Offsets&, int64_t, int64_t)> plane) const {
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
      const int64_t rows =
          count < axes_[last].size
              ? 1
              : std::min(axes_[last - 1].size - index[last - 1], (end - begin) / count);
      plane(at, rows, count);
      begin += rows * count;
      advance(last, -index[last]);
      advance(last - 1, rows - 1);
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
  const auto [from_step, to_step] = std::pair(walk.steps()[0], walk.steps()[1]);
  const int64_t from_stride = walk.row_steps()[0] * width;
  const int64_t to_stride = walk.row_steps()[1] * width;
  walk.RunRows(pool, 1, [&](const RowWalk::Offsets& at, int64_t rows, int64_t count) {
    const std::byte* in = from.data() + (source.offset + at[0]) * width;
    std::byte* out = to.mutable_data() + (target.offset + at[1]) * width;
    if (from_step == 1 && to_step == 1)
      return simd::CopyRows(in, from_stride, rows, count * width, out, to_stride);
    for (int64_t i = 0; i < rows; ++i)
      copy(in + i * from_stride, from_step, out + i * to_stride, to_step, count);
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
  // Moving axes of length 1, as a decoder does with its one token, moves no element.
  Ints long_axes;
  absl::c_copy_if(perm, std::back_inserter(long_axes),
                  [&](int64_t axis) { return from.shape()[axis] != 1; });
  if (absl::c_is_sorted(long_axes) && from.size() < 4096) {
    std::copy_n(from.data(), from.byte_size(), to.mutable_data());
    return;
  }
  const Ints strides = Permute(Strides(from.shape()), perm);
  if (BitWidth(from.dtype()) == 32 && CopyByPlanes(from, strides, to, pool)) return;
  // Short rows are slow, as when three colours go last. The source's may be longer.
  if (to.rank() < 2 || to.dim(-1) >= std::min<int64_t>(from.dim(-1), 8))
    return CopyStrided(from, {0, strides}, to, pool);
  const Ints to_strides = Strides(to.shape());
  Layout target{0, Ints(perm.size())};
  for (size_t i = 0; i < perm.size(); ++i) target.strides[perm[i]] = to_strides[i];
  CopyRegion(from.shape(), from, {0, Strides(from.shape())}, to, target, pool);
}

StatusOr<Tensor> Transposed(const Tensor& from, const Ints& perm, ThreadPool& pool) {
  ASSIGN_OR_RETURN(Tensor to, Temporary(from.dtype(), Permute(from.shape(), perm)));
  CopyTransposed(from, perm, to, pool);
  return to;
}

}  // namespace tenon::core
