#include "graph/operators/axes.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

Status View(KernelContext& c, StatusOr<Shape> shape) {
  RETURN_IF_ERROR(shape.status());
  return c.SetOutput(0, c.input(0).Reshaped(*std::move(shape)));
}

Status Identity(KernelContext& c) { return c.SetOutput(0, c.TakeFirst()); }
Status Flatten(KernelContext& c) { return View(c, FlattenDims(c.op(), c.input(0).shape())); }

Status Unsqueeze(KernelContext& c) {
  return View(c, InsertAxes(c.input(0).shape(), c.Param("axes", 1).ToInts()));
}

Status Squeeze(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Ints axes = c.Param("axes", 1).ToInts();
  ASSIGN_OR_RETURN(AxisMask mask, ResolveAxes(axes, x.rank()));
  for (int i = 0; i < x.rank(); ++i) {
    if (axes.empty()) mask[i] = x.dim(i) == 1;
    if (mask[i] && x.dim(i) != 1) return Invalid("axis ", i, " has size ", x.dim(i), ", not 1");
  }
  return View(c, CollapseAxes(x.shape(), mask, false));
}

int64_t NonzeroProduct(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape) product *= std::max<int64_t>(dim, 1);
  return product;
}

Status Reshape(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Ints target = c.input(1).ToInts();
  const auto misfit = [&] {
    return Invalid("cannot reshape ", ToString(x.shape()), " to ", ToString(target));
  };
  Shape shape = target;
  int64_t* inferred = nullptr;
  for (int i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0 && !c.op().Flag("allowzero")) {
      if (i >= x.rank()) return misfit();
      shape[i] = x.dim(i);
    } else if (shape[i] == -1 && !inferred) {
      inferred = &shape[i];
      *inferred = 1;
    }
  }
  if (!ByteSize(x.dtype(), shape).ok()) return misfit();
  if (inferred && Product(shape) != 0) {
    *inferred = x.size() / Product(shape);
  } else if (inferred) {
    // The standard has no answer. onnxruntime leaves the zeros out, if they were asked for.
    const int64_t total = NonzeroProduct(x.shape());
    if (!c.op().Flag("allowzero") || total % NonzeroProduct(shape) != 0) return misfit();
    *inferred = total / NonzeroProduct(shape);
  }
  return Product(shape) == x.size() ? View(c, shape) : misfit();
}

Status SetInts(KernelContext& c, const Shape& shape, const Ints& values) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kInt64, shape));
  std::copy(values.begin(), values.end(), y.mutable_data<int64_t>());
  return OkStatus();
}

Status ShapeOf(KernelContext& c) {
  const Ints dims = SelectDims(c.op(), c.input(0).shape());
  return SetInts(c, {std::ssize(dims)}, dims);
}

Status Size(KernelContext& c) { return SetInts(c, {}, {c.input(0).size()}); }

constexpr Kernel kKernels[] = {
    {"Flatten", 1, Flatten, Kernel::kViews},
    Kernel{"Identity", 1, Identity, Kernel::kViews}.Reusing(0, 0),
    {"Reshape", 1, Reshape, Kernel::kViews},
    {"Shape", 1, ShapeOf, Kernel::kRaw},
    {"Size", 1, Size, Kernel::kRaw},
    {"Squeeze", 1, Squeeze, Kernel::kViews},
    {"Unsqueeze", 1, Unsqueeze, Kernel::kViews},
};

}  // namespace

absl::Span<const Kernel> ReshapeKernels() { return kKernels; }

}  // namespace tenon::core
