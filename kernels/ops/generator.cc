#include "graph/operators/axes.h"
#include "graph/operators/range.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

Status ConstantOfShape(KernelContext& c) {
  const auto* given = c.op().Find<Tensor>("value");
  const Tensor value = given ? *given : Tensor::Scalar(0.0F);
  if (value.size() != 1) return Invalid("its value is ", ToString(value), ", not one element");
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, value.dtype(), c.input(0).ToInts()));
  if (const int bits = BitWidth(y.dtype()); bits < 8) {
    std::fill_n(y.mutable_data<uint8_t>(), y.byte_size(), 0);
    for (int64_t i = 0; i < y.size(); ++i)
      WriteCode(*value.data<uint8_t>(), i, bits, y.mutable_data<uint8_t>());
  } else {
    CopyBroadcast(value.Reshaped({}), y, c.pool());
  }
  return OkStatus();
}

Status Range(KernelContext& c) {
  for (int i = 0; i < 3; ++i) {
    if (c.input(i).size() != 1) return Invalid("its input ", i, " is not a scalar");
  }
  return Dispatch(Signed(), c.input(0).dtype(), [&]<class T>() -> Status {
    const T start = *c.input(0).data<T>();
    const T delta = *c.input(2).data<T>();
    ASSIGN_OR_RETURN(const int64_t length, RangeLength(start, *c.input(1).data<T>(), delta));
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, kDTypeOf<T>, {length}));
    // A running sum, whose rounding errors are onnxruntime's and those of ONNX's function body.
    T* out = y.mutable_data<T>();
    for (int64_t i = 0; i < length; ++i)
      out[i] = i == 0 ? start : static_cast<T>(out[i - 1] + delta);
    return OkStatus();
  });
}

Status EyeLike(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() != 2) return Invalid("its input is not a matrix");
  const DType dtype = c.op().Has("dtype") ? DTypeFromCode(c.op().Int("dtype", 0)) : x.dtype();
  ASSIGN_OR_RETURN(Tensor eye, Tensor::Allocate(DType::kBool, x.shape()));
  std::fill_n(eye.mutable_data<bool>(), eye.size(), false);
  const int64_t k = std::clamp(c.op().Int("k", 0), -x.dim(0), x.dim(1));
  for (int64_t row = std::max<int64_t>(-k, 0); row < std::min(x.dim(0), x.dim(1) - k); ++row) {
    eye.mutable_data<bool>()[row * x.dim(1) + row + k] = true;
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, x.shape()));
  return ConvertInto(eye, y);
}

Status OneHot(KernelContext& c) {
  const Tensor& values = c.input(2);
  if (c.input(1).size() != 1) return Invalid("its depth is not one number");
  if (values.size() != 2) return Invalid("its values are ", ToString(values), ", not two elements");
  ASSIGN_OR_RETURN(const Tensor indices, Convert(c.input(0), DType::kInt64));
  ASSIGN_OR_RETURN(const Tensor given, Convert(c.input(1), DType::kInt64));
  const int64_t depth = *given.data<int64_t>();
  if (depth < 0) return Invalid("its depth is ", depth);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), indices.rank() + 1));
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, depth);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, values.dtype(), shape));
  CopyBroadcast(values.Reshaped({}), y, c.pool());
  const int64_t inner = Product(shape, axis + 1);
  const int64_t width = BitWidth(y.dtype()) / 8;
  for (int64_t i = 0; i < indices.size(); ++i) {
    int64_t index = indices.data<int64_t>()[i];
    if (index < 0) index += depth;
    if (index < 0 || index >= depth) continue;
    const int64_t at = (i / inner * depth + index) * inner + i % inner;
    std::copy_n(values.data() + width, width, y.mutable_data() + at * width);
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"ConstantOfShape", 1, ConstantOfShape, Kernel::kRaw},
    {"EyeLike", 1, EyeLike, Kernel::kRaw},
    {"OneHot", 1, OneHot, Kernel::kMoves},
    {"Range", 1, Range},
};

}  // namespace

absl::Span<const Kernel> GeneratorKernels() { return kKernels; }

}  // namespace tenon::core
