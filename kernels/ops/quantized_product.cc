#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/elementwise.h"
#include "kernels/math/quantization.h"
#include "kernels/product/bias.h"
#include "kernels/product/convolution.h"
#include "kernels/product/integer_product.h"

namespace tenon::core {
namespace {

// The inputs that hold an operand.
struct InputPair {
  int values;
  int zero;
};

using IntegerProduct = StatusOr<Tensor> (*)(KernelContext&, const MatMulOperand&,
                                            const MatMulOperand&);

StatusOr<Tensor> Sums(KernelContext& c, IntegerProduct product, InputPair a, InputPair b) {
  ASSIGN_OR_RETURN(const Tensor left, QuantizedInput(c, a.values));
  ASSIGN_OR_RETURN(const Tensor right, QuantizedInput(c, b.values));
  return product(c, {left, c.input(a.zero)}, {right, c.input(b.zero)});
}

Status Output(KernelContext& c, const Tensor& result, DType dtype) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, result.shape()));
  return ConvertInto(result, y);
}

// The factor by which the sums of a product are scaled.
struct Scaling {
  Tensor a;  // along the rows
  Tensor b;
  int b_axis = -1;
  float alpha = 1;
  float divisor = 1;
};

StatusOr<Scaling> ScalingAt(const KernelContext& c, int a, int b) {
  Scaling scaling;
  ASSIGN_OR_RETURN(scaling.a, RealInput(c, a));
  ASSIGN_OR_RETURN(scaling.b, RealInput(c, b));
  return scaling;
}

// The scales are combined before they meet the sums, which is how onnxruntime rounds.
StatusOr<Tensor> Scale(const Tensor& sums, const Scaling& scaling, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const Tensor a, AlignParameter(scaling.a, sums.shape(), -2));
  ASSIGN_OR_RETURN(const Tensor b, AlignParameter(scaling.b, sums.shape(), scaling.b_axis));
  ASSIGN_OR_RETURN(const Shape shape, BroadcastShapes(a.shape(), b.shape()));
  ASSIGN_OR_RETURN(Tensor both, Temporary(DType::kFloat, shape));
  Zip<float, float, float>(a, b, both, pool, [&](float left, float right) {
    return scaling.alpha * left * right / scaling.divisor;
  });
  return Dequantize(sums, {.scale = both}, pool);
}

// For the operators whose inputs start with a and b, each followed by its scale and its zero
// point.
Status Requantize(KernelContext& c, const Tensor& sums, int b_axis, int output_scale) {
  ASSIGN_OR_RETURN(const QuantizationParams params, PerTensorParams(c, output_scale));
  ASSIGN_OR_RETURN(Scaling scaling, ScalingAt(c, 1, 4));
  if (c.input(0).rank() == 1 && scaling.b.rank() > 1 && scaling.b.dim(-2) == 1) {
    // The product of a vector has no axis of rows.
    Shape shape = scaling.b.shape();
    shape.erase(shape.end() - 2);
    scaling.b = scaling.b.Reshaped(shape);
  }
  scaling.b_axis = b_axis;
  scaling.alpha = c.op().Float("alpha", 1);
  scaling.divisor = *params.scale.data<float>();
  ASSIGN_OR_RETURN(const Tensor steps, Scale(sums, scaling, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(output_scale + 1).dtype(), sums.shape()));
  return QuantizeInto(steps, {.zero = params.zero}, y, c.pool());
}

template <IntegerProduct kProduct>
Status Unscaled(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor sums, Sums(c, kProduct, {0, 2}, {1, 3}));
  return Output(c, sums, DType::kInt32);
}

Status QLinearMatMul(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor sums, Sums(c, IntegerMatMul, {0, 2}, {3, 5}));
  return Requantize(c, sums, -1, 6);
}

Status QLinearConv(KernelContext& c) {
  RETURN_IF_ERROR(PerTensorParams(c, 1).status());
  ASSIGN_OR_RETURN(Tensor sums, Sums(c, IntegerConv, {0, 2}, {3, 5}));
  RETURN_IF_ERROR(CheckOptionalInput(c, 8, "B", DType::kInt32, {sums.dim(1)}));
  RETURN_IF_ERROR(AddBias<int32_t>(c.input(8), 1, sums, c.pool()));
  return Requantize(c, sums, 1, 6);
}

Status QGemm(KernelContext& c) {
  ASSIGN_OR_RETURN(Tensor sums, Sums(c, IntegerGemm, {0, 2}, {3, 5}));
  RETURN_IF_ERROR(AddBias<int32_t>(c.input(6), -1, sums, c.pool()));
  if (c.input(8)) return Requantize(c, sums, -1, 7);
  if (c.input(7)) return Invalid("it has a y_scale but no y_zero_point");
  ASSIGN_OR_RETURN(Scaling scaling, ScalingAt(c, 1, 4));
  scaling.alpha = c.op().Float("alpha", 1);
  ASSIGN_OR_RETURN(const Tensor y, Scale(sums, scaling, c.pool()));
  return Output(c, y, DType::kFloat);
}

bool IsPerTensor(const Tensor& scale) { return scale.size() == 1 && scale.rank() <= 1; }

bool IsPerColumn(const Tensor& scale, const Tensor& b) {
  if (b.rank() < 2) return false;
  Shape row = b.shape();
  row[b.rank() - 2] = 1;
  return scale.shape() == row || (b.rank() == 2 && scale.shape() == Shape{b.dim(1)});
}

// Makes the output, a * b * scales + bias. A vector of scales has one for each column, whichever
// factor it comes with.
Status OutputRealProduct(KernelContext& c, MatMulOperand a, const MatMulOperand& b, Scaling scales,
                         const Tensor& bias, DType dtype) {
  if (IsPerTensor(scales.b)) std::swap(scales.a, scales.b);
  if (scales.a.rank() == 1 && scales.a.size() > 1)
    scales.a = scales.a.Reshaped({1, scales.a.size()});
  // The scales of a batch of matrices have an axis for the rows.
  const bool adds_row = a.values.rank() == 1 && b.values.rank() > 1;
  if (adds_row) a.values = a.values.Reshaped({1, a.values.size()});
  ASSIGN_OR_RETURN(const Tensor sums, IntegerMatMul(c, a, b));
  ASSIGN_OR_RETURN(Tensor y, Scale(sums, scales, c.pool()));
  // onnxruntime applies the other kinds of scale after the bias.
  const auto after_bias = [](const Tensor& scale, bool is_regular) {
    return is_regular ? Tensor() : scale;
  };
  Tensor addend = bias;
  for (const Tensor& late :
       {after_bias(scales.a, IsPerTensor(scales.a)),
        after_bias(scales.b, IsPerTensor(scales.b) || IsPerColumn(scales.b, b.values))}) {
    if (!addend || !late) continue;
    ASSIGN_OR_RETURN(addend, Convert(addend, DType::kFloat));
    ASSIGN_OR_RETURN(addend, RunPlain(Op("", "Mul", kLastOpset), {addend, late}, c.pool()));
  }
  RETURN_IF_ERROR(AddBias<float>(addend, -1, y, c.pool()));
  Shape shape = y.shape();
  if (adds_row) shape.erase(shape.end() - 2);
  return Output(c, y.Reshaped(shape), dtype);
}

Status MatMulIntegerToFloat(KernelContext& c) {
  ASSIGN_OR_RETURN(const Scaling scales, ScalingAt(c, 2, 3));
  ASSIGN_OR_RETURN(const Tensor a, QuantizedInput(c, 0));
  ASSIGN_OR_RETURN(const Tensor b, QuantizedInput(c, 1));
  return OutputRealProduct(c, {a, c.input(4)}, {b, c.input(5)}, scales, c.input(6),
                           c.input(2).dtype());
}

Status DynamicQuantizeMatMul(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor real, RealInput(c, 0));
  ASSIGN_OR_RETURN(const Tensor b, QuantizedInput(c, 1));
  ASSIGN_OR_RETURN(const Tensor b_scale, RealInput(c, 2));
  ASSIGN_OR_RETURN(const QuantizationParams params, ChooseUint8Params(real));
  MatMulOperand a;
  ASSIGN_OR_RETURN(a.zero, Convert(params.zero, DType::kUint8));
  ASSIGN_OR_RETURN(a.values, Temporary(DType::kUint8, real.shape()));
  RETURN_IF_ERROR(QuantizeInto(real, params, a.values, c.pool()));
  return OutputRealProduct(c, a, {b, c.input(3)}, {params.scale, b_scale}, c.input(4),
                           c.input(0).dtype());
}

constexpr Kernel kKernels[] = {
    {"ConvInteger", 1, Unscaled<IntegerConv>, Kernel::kRaw, PrepareFilters<1, 3>},
    {"MatMulInteger", 1, Unscaled<IntegerMatMul>, Kernel::kRaw, PrepareMatrix<1, 3>},
    {"QLinearConv", 1, QLinearConv, Kernel::kRaw, PrepareFilters<3, 5>},
    {"QLinearMatMul", 1, QLinearMatMul, Kernel::kRaw, PrepareMatrix<3, 5>},
    {"com.microsoft.DynamicQuantizeMatMul", 1, DynamicQuantizeMatMul, Kernel::kRaw,
     PrepareMatrix<1, 3>},
    {"com.microsoft.MatMulIntegerToFloat", 1, MatMulIntegerToFloat, Kernel::kRaw,
     PrepareMatrix<1, 5>},
    {"com.microsoft.QGemm", 1, QGemm, Kernel::kRaw, PrepareMatrix<3, 5>},
};

}  // namespace

absl::Span<const Kernel> QuantizedProductKernels() { return kKernels; }

}  // namespace tenon::core
