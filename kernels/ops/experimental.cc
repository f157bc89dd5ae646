// Operators that ONNX dropped with opset 10, and that old files still have. DynamicSlice and the
// activations are with their kin.
#include "graph/operators/crop.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/elementwise.h"

namespace tenon::core {
namespace {

Status Crop(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Shape shape, CropDims(c.op(), x.shape()));
  const Ints border = c.op().IntList("border");
  if (shape[2] > x.dim(2) - border[1] || shape[3] > x.dim(3) - border[0])
    return Invalid("its region is not inside ", ToString(x.shape()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  if (y.size() > 0)
    CopyStrided(x, {border[1] * x.dim(3) + border[0], Strides(x.shape())}, y, c.pool());
  return OkStatus();
}

// Scale too, which has no bias.
Status ImageScaler(KernelContext& c) {
  RETURN_IF_ERROR(CheckType(c, 0, "input", DType::kFloat));
  const Tensor& x = c.input(0);
  Tensor bias = Tensor::Scalar(-0.0F);
  if (const absl::Span<const float> given = c.op().List<float>("bias"); !given.empty()) {
    RETURN_IF_ERROR(CheckInput(c, 0, "input", DType::kFloat,
                               {kAnySize, std::ssize(given), kAnySize, kAnySize}));
    bias = Tensor::Of({std::ssize(given), 1, 1}, given);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  Zip<float, float, float>(x, bias, y, c.pool(),
                           [scale = c.op().Float("scale", 1)](float value, float shift) {
                             return scale * value + shift;
                           });
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"Crop", 1, Crop, Kernel::kMoves},
    Kernel{"ImageScaler Scale", 1, ImageScaler}.Checking(CheckFloatKernel<1>),
};

}  // namespace

absl::Span<const Kernel> ExperimentalKernels() { return kKernels; }

}  // namespace tenon::core
