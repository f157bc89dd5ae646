// tenon.Linear, tenon.Conv and tenon.Activation, as graph/operators/own_operators.h defines them.
#include "graph/operators/channels.h"
#include "graph/operators/own_operators.h"
#include "graph/operators/quantization.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/product/block_quantized.h"
#include "kernels/product/convolution.h"

namespace tenon::core {
namespace {

using In = ProductInput;
constexpr DType kFloat = DType::kFloat;

Status CheckOperands(const KernelContext& c, bool is_linear) {
  const bool has_scale = static_cast<bool>(c.input(In::kWScale));
  if (has_scale && (!is_linear || c.input(In::kX).dtype() != kFloat))
    return Invalid("only a tenon.Linear of floats has a WScale");
  if (c.input(In::kX).dtype() == kFloat) {
    if (c.input(In::kIntegerBias)) return Invalid("a product of floats has no integer bias");
    if (has_scale || (is_linear && c.input(In::kW).dtype() == DType::kFloat16)) return OkStatus();
    return CheckType(c, In::kW, "W", kFloat);
  }
  RETURN_IF_ERROR(CheckQuantizedType(In::kX, c.input(In::kX).dtype()));
  return CheckQuantizedType(In::kW, c.input(In::kW).dtype());
}

// Input `i`, which must be one float.
StatusOr<float> Number(const KernelContext& c, int i, std::string_view name) {
  const Tensor& given = c.input(i);
  if (!given) return 1;
  if (given.dtype() == kFloat && given.size() == 1) return *given.data<float>();
  return Invalid(name, " cannot be ", ToString(given));
}

// Makes the output.
StatusOr<simd::Epilogue> EpilogueOf(KernelContext& c, const Shape& shape) {
  const int64_t columns = shape.back();
  RETURN_IF_ERROR(CheckOptionalInput(c, In::kBias, "Bias", kFloat, {columns}));
  RETURN_IF_ERROR(CheckOptionalInput(c, In::kIntegerBias, "IntegerBias", DType::kInt32, {columns}));
  RETURN_IF_ERROR(CheckOptionalInput(c, In::kResidual, "Residual", kFloat, shape));
  RETURN_IF_ERROR(CheckOptionalInput(c, In::kGate, "Gate", kFloat, shape));
  simd::Epilogue epilogue{.stride = columns,
                          .integer_bias = c.input(In::kIntegerBias).data<int32_t>(),
                          .bias = c.input(In::kBias).data<float>(),
                          .residual = c.input(In::kResidual).data<float>(),
                          .gate = c.input(In::kGate).data<float>()};
  if (const Tensor& scale = c.input(In::kScale);
      scale.dtype() == kFloat && scale.size() == columns) {
    epilogue.column_scales = scale.data<float>();
  } else {
    ASSIGN_OR_RETURN(epilogue.scale, Number(c, In::kScale, "Scale"));
  }
  ASSIGN_OR_RETURN(epilogue.activation, Activation::OfAttributes(c.op()));
  if (const Tensor& zero = c.input(In::kYZero)) {
    RETURN_IF_ERROR(CheckQuantizedType(In::kYZero, zero.dtype()));
    if (zero.size() != 1) return Invalid("YZero cannot be ", ToString(zero));
    epilogue.dtype = zero.dtype();
    epilogue.y_zero = static_cast<float>(zero.ToInts()[0]);
    ASSIGN_OR_RETURN(epilogue.y_scale, Number(c, In::kYScale, "YScale"));
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, epilogue.dtype, shape));
  epilogue.y = y.size() > 0 ? y.mutable_data() : nullptr;
  return epilogue;
}

// Weights that have a WScale.
StatusOr<PackedRight> PackDequantized(const Op& op, const Tensor& w, const Tensor& scale,
                                      const Tensor& zero, PackedRight::Lifetime lifetime) {
  const int bits = BitWidth(w.dtype());
  if (w.rank() != 2 || !IsInteger(w.dtype()) || bits > 8 || scale.dtype() != kFloat ||
      (zero && (zero.dtype() != w.dtype() || zero.size() != scale.size())))
    return Invalid(ToString(w), " cannot be dequantized by ", ToString(scale),
                   " and its zero points");
  const bool transposed = op.Flag("transB");
  const int64_t depth = w.dim(transposed ? 1 : 0);
  const int64_t block_size = op.Int("block_size", CeilDiv(Max(depth, 1), 8) * 8);
  if (block_size < 8 || block_size % 8 != 0) return Invalid("its block_size is ", block_size);
  const BlockedMatrix m{depth, w.dim(transposed ? 0 : 1), bits, block_size};
  if (scale.size() != 1 && scale.size() != Max(m.blocks(), 1) * m.columns)
    return Invalid("WScale, ", ToString(scale), ", does not fit ", ToString(w));
  using Strides = BlockQuantized::Strides;
  const auto strides = [&](int64_t rows) {
    return transposed ? Strides{1, rows} : Strides{m.columns, 1};
  };
  const Strides by_block = scale.size() == 1 ? Strides{0, 0} : strides(m.blocks());
  ASSIGN_OR_RETURN(const Tensor zeros, zero ? Convert(zero, kFloat) : zero);
  const absl::Span<const float> all = zeros.values<float>();
  const bool are_alike = std::ranges::adjacent_find(all, std::not_equal_to()) == all.end();
  return Pack(BlockQuantized{m, w.data<uint8_t>(), strides(depth), IsSignedInteger(w.dtype()),
                             scale.data<float>(), by_block, are_alike ? nullptr : all.data(),
                             by_block, all.empty() ? 0 : all[0]},
              lifetime);
}

std::optional<Preparation> PrepareLinear(const Op& op, const ConstantInputs& inputs) {
  if (inputs.IsVariable(In::kWScale)) return std::nullopt;
  if (!inputs[In::kWScale]) return PrepareMatrixAt(In::kW, In::kWZero, op, inputs);
  if (!inputs[In::kW] || !inputs[In::kW].has_data() || inputs.IsVariable(In::kWZero))
    return std::nullopt;
  const auto make = [&op, w = inputs[In::kW], scale = inputs[In::kWScale],
                     zero = inputs[In::kWZero]] {
    const StatusOr<PackedRight> packed = PackDequantized(op, w, scale, zero, PackedRight::kKept);
    return packed.ok() ? std::any(*packed) : std::any();
  };
  const Ints sources = {In::kW, In::kWScale, In::kWZero};
  return Preparation{
      make, sources, sources,
      absl::StrCat("dequantized ", op.Int("transB", 0), " by ", op.Int("block_size", 0))};
}

StatusOr<PackedRight> WeightsOf(const KernelContext& c, const WeightLayout& layout, int64_t rows) {
  const MatMulOperand w{c.input(In::kW), c.input(In::kWZero)};
  if (!c.input(In::kWScale)) RETURN_IF_ERROR(w.CheckZero(layout.columns));
  if (!c.input(In::kWScale) || c.is_prepared()) return PackedMatrix(c, w, layout, rows);
  return PackDequantized(c.op(), w.values, c.input(In::kWScale), w.zero, PackedRight::kBorrowed);
}

Status Linear(KernelContext& c) {
  RETURN_IF_ERROR(CheckOperands(c, /*is_linear=*/true));
  const MatMulOperand x{c.input(In::kX), c.input(In::kXZero)};
  const Tensor& w = c.input(In::kW);
  const bool transposed = c.op().Flag("transB");
  if (x.values.rank() < 1 || w.rank() != 2)
    return Invalid("X must have a rank of 1 or more, and W a rank of 2");
  const int64_t depth = w.dim(transposed ? 1 : 0);
  if (x.values.dim(-1) != depth)
    return Invalid("the inner dims, ", x.values.dim(-1), " and ", depth, ", differ");
  Shape shape = x.values.shape();
  shape.back() = w.dim(transposed ? 0 : 1);
  RETURN_IF_ERROR(x.CheckZero(1));
  ASSIGN_OR_RETURN(const simd::Epilogue y, EpilogueOf(c, shape));
  if (!y.y) return OkStatus();
  ASSIGN_OR_RETURN(const PackedRight weights,
                   WeightsOf(c, WeightLayout::OfMatrix(depth, shape.back(), transposed),
                             Product(shape, 0, shape.size() - 1)));
  MultiplyRows(x, weights, y, c.pool());
  return OkStatus();
}

Status Conv(KernelContext& c) {
  RETURN_IF_ERROR(CheckOperands(c, /*is_linear=*/false));
  const Tensor& x = c.input(In::kX);
  const Tensor& w = c.input(In::kW);
  if (x.rank() < 3) return Invalid("X and W must have one rank, of 3 or more");
  ASSIGN_OR_RETURN(const WindowPlan plan,
                   WindowPlan::OfConvolution(c.op(), ChannelsFirst(x.shape()), w.shape()));
  ASSIGN_OR_RETURN(const simd::Epilogue y,
                   EpilogueOf(c, ChannelsLast(plan.OutputShape(x.dim(0), w.dim(0)))));
  return y.y ? Convolve(c, plan, {x, c.input(In::kXZero)}, {w, c.input(In::kWZero)}, y)
             : OkStatus();
}

Status Activate(KernelContext& c) {
  RETURN_IF_ERROR(CheckType(c, 0, "X", kFloat));
  ASSIGN_OR_RETURN(const Activation activation, Activation::OfAttributes(c.op()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, c.input(0).shape()));
  c.pool().ParallelFor(y.size(), 1, [&](int64_t begin, int64_t end) {
    simd::Activate(activation, c.input(0).data<float>() + begin, y.mutable_data<float>() + begin,
                   end - begin);
  });
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"tenon.Activation", 1, Activate, Kernel::kRaw},
    {"tenon.Conv", 1, Conv, Kernel::kRaw, PrepareFilters<In::kW, In::kWZero>},
    {"tenon.Linear", 1, Linear, Kernel::kRaw, PrepareLinear},
};

}  // namespace

absl::Span<const Kernel> FusedProductKernels() { return kKernels; }

}  // namespace tenon::core
