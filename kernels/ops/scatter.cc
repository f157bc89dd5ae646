#include <numeric>

#include "graph/operators/gather.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/indexing.h"

namespace tenon::core {
namespace {

enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin, kMean };

StatusOr<Reduction> ReductionOf(const KernelContext& c) {
  constexpr std::string_view kNames[] = {"none", "add", "mul", "max", "min", "mean"};
  ASSIGN_OR_RETURN(const int index,
                   Choice(c.op(), "reduction", "none",
                          absl::MakeSpan(kNames).first(c.op().opset() < 29 ? 5 : 6)));
  const auto reduction = static_cast<Reduction>(index);
  const DType dtype = c.input(0).dtype();
  if (reduction == Reduction::kNone || IsFloat(dtype) || IsInteger(dtype) ||
      (dtype == DType::kBool && reduction != Reduction::kMean))
    return reduction;
  return Unsupported("the reduction '", kNames[index], "' does not take ", dtype);
}

// Of each element and its updates. The sums are wide enough for any integers, whose means round
// down.
template <class T>
void Average(const Ints& positions, const Tensor& updates, Tensor& y) {
  const int64_t block = updates.size() / std::ssize(positions);
  Ints order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return positions[i]; });
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && positions[order[end]] == positions[order[first]]) ++end;
    T* out = y.mutable_data<T>() + positions[order[first]] * block;
    const auto count = static_cast<int64_t>(end - first + 1);
    for (int64_t k = 0; k < block; ++k) {
      std::conditional_t<std::is_integral_v<T>, __int128_t, long double> sum = 0;
      sum += out[k];
      for (size_t i = first; i < end; ++i) sum += updates.data<T>()[order[i] * block + k];
      if (std::is_integral_v<T> && sum < 0) sum -= count - 1;
      out[k] = static_cast<T>(sum / count);
    }
  }
}

template <class T>
T Reduced(Reduction reduction, T old, T update) {
  if (reduction == Reduction::kAdd) return static_cast<T>(old + update);
  if (reduction == Reduction::kMul) {
    if constexpr (std::is_same_v<T, bool>) {
      return old && update;
    } else {
      return static_cast<T>(old * update);
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(update)) return update;
  }
  return reduction == Reduction::kMax ? std::max(old, update) : std::min(old, update);
}

// The output is the first input, with the equal blocks of `updates` put at `positions`, in order.
Status Update(KernelContext& c, const Ints& positions, const Tensor& updates) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Reduction reduction, ReductionOf(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (x.data() != y.data()) std::copy_n(x.data(), x.byte_size(), y.mutable_data());
  if (updates.size() == 0) return OkStatus();
  if (reduction == Reduction::kNone) {
    const int64_t bytes = updates.byte_size() / std::ssize(positions);
    const std::byte* from = updates.data();
    std::byte* to = y.mutable_data();
    for (const int64_t position : absl::MakeConstSpan(positions))
      CopyBlock(std::exchange(from, from + bytes), to + position * bytes, bytes);
    return OkStatus();
  }
  const int64_t block = updates.size() / std::ssize(positions);
  return Dispatch(With<Numbers, bool>(), x.dtype(), [&]<class T>() {
    if (reduction == Reduction::kMean) return Average<T>(positions, updates, y), OkStatus();
    const T* next = updates.data<T>();
    for (const int64_t position : positions) {
      T* out = y.mutable_data<T>() + position * block;
      for (int64_t i = 0; i < block; ++i) out[i] = Reduced(reduction, out[i], *next++);
    }
    return OkStatus();
  });
}

Status CheckUpdates(const Tensor& updates, const Shape& shape) {
  if (updates.shape() == shape) return OkStatus();
  return Invalid("its updates have shape ", ToString(updates.shape()), ", not ", ToString(shape));
}

Status ScatterElements(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  RETURN_IF_ERROR(CheckUpdates(c.input(2), c.input(1).shape()));
  ASSIGN_OR_RETURN(const Ints positions, ElementPositions(x.shape(), c.input(1), axis));
  return Update(c, positions, c.input(2));
}

Status ScatterNd(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& indices = c.input(1);
  if (indices.rank() == 0) return Invalid("its indices are a scalar");
  ASSIGN_OR_RETURN(const Shape shape, GatherNdDims(x.shape(), indices.shape(), 0, indices.dim(-1)));
  RETURN_IF_ERROR(CheckUpdates(c.input(2), shape));
  ASSIGN_OR_RETURN(const Ints positions, TuplePositions(x.shape(), indices, 0));
  return Update(c, positions, c.input(2));
}

StatusOr<int> Wraps(const Op& op) { return Choice(op, "mode", "linear", {"linear", "circular"}); }

Status TensorScatter(KernelContext& c) {
  const Tensor& cache = c.input(0);
  const Tensor& update = c.input(1);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -2), cache.rank()));
  if (axis == 0) return Invalid("its axis is the batch axis");
  ASSIGN_OR_RETURN(const int wraps, Wraps(c.op()));
  const int64_t room = cache.dim(axis);
  Shape shape = cache.shape();
  if (update.rank() == cache.rank()) shape[axis] = std::min(update.dim(axis), room);
  RETURN_IF_ERROR(CheckUpdates(update, shape));
  if (update.size() == 0) return Update(c, {}, update);

  const Ints starts = c.input(2) ? c.input(2).ToInts() : Ints(shape[0], 0);
  if (starts.size() != shape[0]) {
    return Invalid("it has ", starts.size(), " write indices for a batch of ", shape[0]);
  }
  const int64_t length = shape[axis];
  const int64_t per_sample = Product(shape, 1, axis);
  Ints positions;
  for (int64_t row = 0; row < shape[0] * per_sample; ++row) {
    const int64_t start = starts[row / per_sample];
    if (start < 0 || (!wraps && start > room - length)) {
      return Invalid(length, " entries from ", start, " do not fit a cache of ", room);
    }
    for (int64_t i = 0; i < length; ++i)
      positions.push_back(row * room + (start % room + i) % room);
  }
  return Update(c, positions, update);
}

constexpr Kernel kKernels[] = {
    {"Scatter", 1, ScatterElements, Kernel::kMoves},
    Kernel{"ScatterElements", 1, ScatterElements}.Checking(CheckOperands<ReductionOf>),
    Kernel{"ScatterND", 1, ScatterNd}.Checking(CheckOperands<ReductionOf>),
    Kernel{"TensorScatter", 1, TensorScatter, Kernel::kMoves}
        .Checking(CheckAttributes<Wraps>)
        .Reusing(0, 0),
};

}  // namespace

absl::Span<const Kernel> ScatterKernels() { return kKernels; }

}  // namespace tenon::core
