// Activations that gate a second input.
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/elementwise.h"
#include "kernels/math/quantization.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

StatusOr<Tensor> Plain(const KernelContext& c, std::string_view type,
                       absl::Span<const Tensor> inputs, Attributes attributes = {}) {
  return RunPlain(Op("", type, kLastOpset, std::move(attributes)), inputs, c.pool());
}

// Makes output `i`, of the shape of `a`, to which `b` broadcasts.
Status OutputProduct(KernelContext& c, int i, const Tensor& a, const Tensor& b) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(i, a.dtype(), a.shape()));
  return Dispatch(Floats(), y.dtype(), [&]<class T>() {
    Zip<T, T, T>(a, b, y, c.pool(), [](T left, T right) { return left * right; });
    return OkStatus();
  });
}

// SwiGLU and GeGLU, whose attributes are those of their activations.
Status GatedLinearUnit(KernelContext& c) {
  RETURN_IF_ERROR(CheckInput(c, 1, "B", c.input(0).dtype(), c.input(0).shape()));
  ASSIGN_OR_RETURN(const Tensor gate, Plain(c, c.op().type() == "SwiGLU" ? "Swish" : "Gelu",
                                            {c.input(0)}, c.op().attributes()));
  return OutputProduct(c, 0, gate, c.input(1));
}

Status GatedAdd(KernelContext& c) {
  RETURN_IF_ERROR(CheckFloatKernel<3>(c));
  RETURN_IF_ERROR(CheckType(c, 0, "X", kFloat));
  Shape shape = c.input(0).shape();
  if (shape.empty()) return Invalid("its input is a scalar");
  RETURN_IF_ERROR(CheckInput(c, 1, "Y", kFloat, shape));
  shape.back() = 1;
  RETURN_IF_ERROR(CheckInput(c, 2, "gate", kFloat, shape));
  ASSIGN_OR_RETURN(const Tensor product, Plain(c, "Mul", {c.input(1), c.input(2)}));
  ASSIGN_OR_RETURN(Tensor sum, Plain(c, "Add", {c.input(0), product}));
  return c.SetOutput(0, std::move(sum));
}

Status CheckGatedRmsNorm(KernelContext& c) {
  RETURN_IF_ERROR(CheckFloatKernel<3>(c));
  return Choice(c.op(), "activation", "silu", {"silu", "swish", "sigmoid"}).status();
}

// Each run of as many elements as the scale has is normalized by itself.
Status GatedRmsNorm(KernelContext& c) {
  RETURN_IF_ERROR(CheckGatedRmsNorm(c));
  RETURN_IF_ERROR(CheckType(c, 0, "X", kFloat));
  RETURN_IF_ERROR(CheckInput(c, 1, "scale", kFloat, {kAnySize}));
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 2, "gate", kFloat, x.shape()));
  const int64_t size = c.input(1).size();
  if (x.rank() == 0 || size == 0 || x.dim(-1) % size != 0)
    return Invalid("the last axis of ", ToString(x), " does not split into runs of ", size);
  ASSIGN_OR_RETURN(const Tensor normal,
                   Plain(c, "RMSNormalization", {x.Reshaped({x.size() / size, size}), c.input(1)},
                         {{"epsilon", c.op().Float("epsilon", 1e-5F)}}));
  ASSIGN_OR_RETURN(
      const Tensor gate,
      Plain(c, c.op().String("activation", "") == "sigmoid" ? "Sigmoid" : "Swish", {c.input(2)}));
  return OutputProduct(c, 0, normal.Reshaped(x.shape()), gate);
}

// The decay and the update rate of a LinearAttention.
Status LinearAttentionGate(KernelContext& c) {
  RETURN_IF_ERROR((CheckFloatKernel<4, 2>(c)));
  RETURN_IF_ERROR(CheckType(c, 0, "a", kFloat));
  const Tensor& a = c.input(0);
  if (a.rank() == 0) return Invalid("its input is a scalar");
  RETURN_IF_ERROR(CheckInput(c, 1, "dt_bias", kFloat, {a.dim(-1)}));
  RETURN_IF_ERROR(CheckInput(c, 2, "decay_scale", kFloat, {a.dim(-1)}));
  ASSIGN_OR_RETURN(const Tensor shifted, Plain(c, "Add", {a, c.input(1)}));
  ASSIGN_OR_RETURN(const Tensor step, Plain(c, "Softplus", {shifted}));
  RETURN_IF_ERROR(OutputProduct(c, 0, step, c.input(2)));
  if (c.num_outputs() < 2) return OkStatus();
  RETURN_IF_ERROR(CheckInput(c, 3, "b", kFloat, a.shape()));
  ASSIGN_OR_RETURN(Tensor rate, Plain(c, "Sigmoid", {c.input(3)}));
  return c.SetOutput(1, std::move(rate));
}

constexpr Kernel kKernels[] = {
    {"GeGLU SwiGLU", 1, GatedLinearUnit},
    Kernel{"com.microsoft.GatedAdd", 1, GatedAdd}.Checking(CheckFloatKernel<3>),
    Kernel{"com.microsoft.GatedRMSNorm", 1, GatedRmsNorm}.Checking(CheckGatedRmsNorm),
    Kernel{"com.microsoft.LinearAttentionGate", 1, LinearAttentionGate}.Checking(
        CheckFloatKernel<4, 2>),
};

}  // namespace

absl::Span<const Kernel> GatedKernels() { return kKernels; }

}  // namespace tenon::core
