// Operators that choose elements by their values.
#include <bit>
#include <cmath>
#include <numeric>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/indexing.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

// A uint64 that sorts as the number does. NaN is the largest, and the two zeros are equal.
template <class T>
uint64_t OrderKey(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return ~uint64_t{0};
    const auto magnitude = std::bit_cast<uint64_t>(std::abs(static_cast<double>(value)));
    return value < 0 ? kSign - magnitude : kSign + magnitude;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// Keys that sort as the elements do, so that one sort serves every type.
StatusOr<Tensor> OrderKeys(const Tensor& x) {
  ASSIGN_OR_RETURN(Tensor keys, Tensor::Allocate(DType::kUint64, x.shape()));
  auto* out = keys.mutable_data<uint64_t>();
  if (x.dtype() == DType::kString) {
    const auto texts = x.values<std::string_view>();
    std::vector<std::string_view> sorted(texts.begin(), texts.end());
    absl::c_sort(sorted);
    for (const std::string_view text : texts)
      *out++ = absl::c_lower_bound(sorted, text) - sorted.begin();
    return keys;
  }
  RETURN_IF_ERROR(Dispatch(With<Numbers, bool>(), x.dtype(), [&]<class T>() {
    for (const T value : x.values<T>()) *out++ = OrderKey(value);
    return OkStatus();
  }));
  return keys;
}

// Equal elements keep their order, and the result is sorted even where it need not be.
Status TopK(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), x.rank()));
  const Ints given = c.Param("k", 1).ToInts();
  if (given.size() != 1) return Invalid("its k is not one number");
  const int64_t k = given[0];
  const int64_t length = x.dim(axis);
  if (k < 0 || k > length) return Invalid("it cannot take ", k, " of ", length, " elements");
  Shape shape = x.shape();
  shape[axis] = k;
  ASSIGN_OR_RETURN(Tensor values, c.Output(0, x.dtype(), shape));
  ASSIGN_OR_RETURN(Tensor indices, c.Output(1, DType::kInt64, shape));
  if (values.size() == 0) return OkStatus();
  ASSIGN_OR_RETURN(const Tensor keys, OrderKeys(x));
  const uint64_t flip = c.op().Flag("largest", true) ? ~uint64_t{0} : 0;
  const int64_t inner = Product(shape, axis + 1);
  c.pool().ParallelFor(values.size() / k, length * 20, [&](int64_t begin, int64_t end) {
    std::vector<std::pair<uint64_t, int64_t>> ranked(length);
    for (int64_t lane = begin; lane < end; ++lane) {
      const uint64_t* in = keys.data<uint64_t>() + lane / inner * length * inner + lane % inner;
      int64_t* out = indices.mutable_data<int64_t>() + lane / inner * k * inner + lane % inner;
      for (int64_t i = 0; i < length; ++i) ranked[i] = {in[i * inner] ^ flip, i};
      std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
      for (int64_t i = 0; i < k; ++i) out[i * inner] = ranked[i].second;
    }
  });
  ASSIGN_OR_RETURN(const Ints positions, ElementPositions(x.shape(), indices, axis));
  CopyBlocks(x, positions, values, c.pool());
  return OkStatus();
}

StatusOr<Tensor> IsNonZero(const Tensor& x) {
  if (x.dtype() != DType::kString) return Convert(x, DType::kBool);
  ASSIGN_OR_RETURN(Tensor mask, Tensor::Allocate(DType::kBool, x.shape()));
  absl::c_transform(x.values<std::string_view>(), mask.mutable_data<bool>(),
                    [](std::string_view text) { return !text.empty(); });
  return mask;
}

Status NonZero(KernelContext& c) {
  ASSIGN_OR_RETURN(Tensor mask, IsNonZero(c.input(0)));
  if (mask.rank() == 0) mask = mask.Reshaped({1});  // as in onnxruntime
  const int64_t count = absl::c_count(mask.values<bool>(), true);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kInt64, {mask.rank(), count}));
  int64_t found = 0;
  for (int64_t i = 0; found < count; ++i) {
    if (!mask.data<bool>()[i]) continue;
    int64_t rest = i;
    for (int axis = mask.rank() - 1; axis >= 0; rest /= mask.dim(axis--)) {
      y.mutable_data<int64_t>()[axis * count + found] = rest % mask.dim(axis);
    }
    ++found;
  }
  return OkStatus();
}

// An operator that picks slices works on the flattened input unless it has an axis.
Tensor SlicedInput(const KernelContext& c) {
  return c.op().Has("axis") ? c.input(0) : c.input(0).Reshaped({c.input(0).size()});
}

Status OutputSlices(KernelContext& c, const Tensor& x, int axis, const Ints& indices) {
  Shape shape = x.shape();
  shape[axis] = std::ssize(indices);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  CopySlices(x, axis, indices, y, c.pool());
  return OkStatus();
}

Status Compress(KernelContext& c) {
  const Tensor x = SlicedInput(c);
  const Tensor& condition = c.input(1);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  Ints kept;
  for (int64_t i = 0; i < std::min(condition.size(), x.dim(axis)); ++i) {
    if (condition.data<bool>()[i]) kept.push_back(i);
  }
  return OutputSlices(c, x, axis, kept);
}

// The slices of `x` along `axis`, in groups of equal ones. Both the groups and their members
// ascend.
StatusOr<std::vector<Ints>> EqualSlices(const Tensor& x, int axis, ThreadPool& pool) {
  const int64_t count = x.dim(axis);
  ASSIGN_OR_RETURN(Tensor keys, OrderKeys(x));
  keys = keys.Reshaped({Product(x.shape(), 0, axis), count, Product(x.shape(), axis + 1)});
  ASSIGN_OR_RETURN(keys, Transposed(keys, {1, 0, 2}, pool));
  const int64_t width = keys.dim(1) * keys.dim(2);
  const auto less = [&](int64_t a, int64_t b) {
    const auto all = keys.values<uint64_t>();
    return all.subspan(a * width, width) < all.subspan(b * width, width);
  };
  Ints order(count);
  absl::c_iota(order, 0);
  absl::c_stable_sort(order, less);
  std::vector<Ints> groups;
  for (const int64_t i : order) {
    if (groups.empty() || less(groups.back()[0], i)) groups.emplace_back();
    groups.back().push_back(i);
  }
  return groups;
}

Status Unique(KernelContext& c) {
  const Tensor x = SlicedInput(c);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  ASSIGN_OR_RETURN(std::vector<Ints> groups, EqualSlices(x, axis, c.pool()));
  if (!c.op().Flag("sorted", true)) absl::c_sort(groups);
  Ints firsts;
  Ints inverse(x.dim(axis));
  Ints counts;
  for (const Ints& group : groups) {
    for (const int64_t i : group) inverse[i] = std::ssize(firsts);
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  RETURN_IF_ERROR(c.SetOutput(1, Tensor::Vector<int64_t>(firsts)));
  RETURN_IF_ERROR(c.SetOutput(2, Tensor::Vector<int64_t>(inverse)));
  RETURN_IF_ERROR(c.SetOutput(3, Tensor::Vector<int64_t>(counts)));
  return OutputSlices(c, x, axis, firsts);
}

Status RefuseComplex(KernelContext& c) {
  const DType dtype = c.input(0).dtype();
  const bool is_complex = dtype == DType::kComplex64 || dtype == DType::kComplex128;
  return is_complex ? Unsupported("its kernel does not take ", dtype) : OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Compress", 1, Compress, Kernel::kMoves},
    Kernel{"NonZero", 1, NonZero}.Checking(RefuseComplex),
    {"TopK", 1, TopK},
    Kernel{"Unique", 1, Unique}.Checking(RefuseComplex),
};

}  // namespace

absl::Span<const Kernel> SelectionKernels() { return kKernels; }

}  // namespace tenon::core
