#include "kernels/loops/concat_split.h"

#include <cstring>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

StatusOr<Tensor> AllocateUnpacked(DType dtype, const Shape& shape) {
  if (BitWidth(dtype) < 8) return Unsupported("a tensor of ", dtype, " cannot be stacked or split");
  return Tensor::Allocate(dtype, shape);
}

// Strings that were only moved still point into their source.
StatusOr<Tensor> SelfContained(const Tensor& tensor) {
  return tensor.dtype() == DType::kString ? tensor.Clone() : tensor;
}

// `to` starts with `rows` rows of `bytes` in all. Moves each to the start of one of its own rows.
void SpreadRows(int64_t rows, int64_t bytes, Tensor& to) {
  std::byte* data = to.mutable_data();
  for (int64_t i = rows - 1; i > 0; --i)
    std::memmove(data + to.byte_size() / rows * i, data + bytes / rows * i, bytes / rows);
}

}  // namespace

const Tensor& LeadingPart(absl::Span<const Tensor> parts) {
  const auto* found = absl::c_find_if(parts, [](const Tensor& part) { return part.size() > 0; });
  return found == parts.end() ? parts[0] : *found;
}

StatusOr<Shape> JoinedShape(absl::Span<const Tensor> parts, int axis) {
  const Tensor& lead = LeadingPart(parts);
  Shape shape = lead.shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    Shape other = part.shape();
    const bool has_axis = other.size() >= shape.size();
    if (has_axis) other[axis] = shape[axis];
    // An empty part with some length would leave a hole among the elements of the others.
    const bool is_skipped =
        has_axis && part.size() == 0 && (lead.size() == 0 || part.dim(axis) == 0);
    if ((other != shape && !is_skipped) || part.dtype() != lead.dtype())
      return Invalid(ToString(lead), " and ", ToString(part), " cannot be joined along axis ",
                     axis);
    shape[axis] += part.dim(axis);
  }
  if (lead.size() == 0 && !absl::c_linear_search(shape, 0))
    return Invalid("its inputs are all empty, but its output is ", ToString(shape));
  return shape;
}

StatusOr<Tensor> Stack(absl::Span<const Tensor> items, int64_t axis, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const int at, ResolveAxis(axis, items[0].rank() + 1));
  std::vector<Tensor> parts;
  for (const Tensor& item : items) {
    if (item.shape() != items[0].shape()) {
      return Invalid(ToString(items[0]), " and ", ToString(item), " cannot be stacked");
    }
    parts.push_back(item.Reshaped(*InsertAxes(item.shape(), {at})));
  }
  ASSIGN_OR_RETURN(const Shape shape, JoinedShape(parts, at));
  ASSIGN_OR_RETURN(Tensor stack, AllocateUnpacked(items[0].dtype(), shape));
  CopyJoined(parts, at, stack, pool);
  return SelfContained(stack);
}

Status CheckParts(const Ints& sizes, int64_t total) {
  int64_t left = total;
  for (const int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left == 0) return OkStatus();
  return Invalid("parts of ", ToString(sizes), " do not make up an axis of ", total);
}

StatusOr<Tensor> TakePart(const Tensor& from, int axis, int64_t first, int64_t length,
                          ThreadPool& pool) {
  Shape shape = from.shape();
  shape[axis] = length;
  ASSIGN_OR_RETURN(Tensor part, AllocateUnpacked(from.dtype(), shape));
  CopyPart(from, axis, first, part, pool);
  return SelfContained(part);
}

StatusOr<Tensor> TakeItem(const Tensor& from, int axis, int64_t index, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const Tensor part, TakePart(from, axis, index, 1, pool));
  Shape shape = part.shape();
  shape.erase(shape.begin() + axis);
  return part.Reshaped(shape);
}

void CopyJoined(absl::Span<const Tensor> parts, int axis, Tensor& to, ThreadPool& pool) {
  Layout target{0, Strides(to.shape())};
  for (const Tensor& part : parts) {
    if (part.size() == 0) continue;
    if (part.data() == to.data()) {
      SpreadRows(Product(part.shape(), 0, axis), part.byte_size(), to);
    } else {
      CopyRegion(part.shape(), part, {0, Strides(part.shape())}, to, target, pool);
    }
    target.offset += part.dim(axis) * target.strides[axis];
  }
}

void CopyPart(const Tensor& from, int axis, int64_t first, Tensor& to, ThreadPool& pool) {
  const Ints strides = Strides(from.shape());
  CopyStrided(from, {first * strides[axis], strides}, to, pool);
}

}  // namespace tenon::core
