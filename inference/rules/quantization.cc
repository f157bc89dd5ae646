#include "graph/operators/quantization.h"

#include "graph/operators/axes.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/delegation.h"

namespace tenon::core {
namespace {

using Indices = absl::Span<const int>;

// `quantized` inputs hold 8-bit integers, and `real` ones floats.
Status CheckInputs(const RuleContext& c, Indices quantized, Indices real) {
  for (const int i : quantized) {
    if (!c.Has(i)) return Invalid("its input ", i, " is missing");
    if (c.input(i).dtype != DType::kUnknown)
      RETURN_IF_ERROR(CheckQuantizedType(i, c.input(i).dtype));
  }
  for (const int i : real) {
    if (!c.Has(i)) return Invalid("its input ", i, " is missing");
    if (c.input(i).dtype != DType::kUnknown) RETURN_IF_ERROR(CheckRealType(i, c.input(i).dtype));
  }
  return OkStatus();
}

Status ResultAs(RuleContext& c, std::string_view type, DType dtype, Indices indices) {
  c.output(0) = Fact::OfTensor(dtype);
  Operands::Inputs inputs;
  for (const int i : indices) inputs.push_back(c.Has(i) ? &c.input(i) : nullptr);
  return ShapeAs(c, type, std::move(inputs));
}

// Outside the standard, an operator names its types by its zero points too.
DType TypeOfAny(const RuleContext& c, Indices indices) {
  for (const int i : indices) {
    if (c.input(i).dtype != DType::kUnknown) return c.input(i).dtype;
  }
  return DType::kUnknown;
}

Status Rescale(RuleContext& c, DType fallback) {
  if (!c.Has(0) || !c.Has(1)) return Invalid("it needs an input and a scale");
  ASSIGN_OR_RETURN(const DType dtype, OutputTypeOr(c.op(), fallback));
  c.output(0) = Fact::OfTensor(dtype, c.input(0).shape);
  const bool per_axis =
      c.op().Int("block_size", 0) == 0 && c.input(1).rank() == 1 && !c.shape(1)[0].MayBe(1);
  if (!per_axis || !c.input(0).shape) return OkStatus();
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 1), c.input(0).rank()));
  Dims shape = c.shape(0);
  shape[axis] = c.Merge(shape[axis], c.shape(1)[0], "the lengths of the axis and of the scale");
  return c.SetShape(shape);
}

Status QuantizeLinear(RuleContext& c) {
  return Rescale(c, c.Has(2) ? c.input(2).dtype : DType::kUint8);
}
Status DequantizeLinear(RuleContext& c) { return Rescale(c, c.input(1).dtype); }

Status DynamicQuantizeLinear(RuleContext& c) {
  c.output(1).shape = Dims();
  c.output(2).shape = Dims();
  return SameShape(c);
}

Status MatMulInteger(RuleContext& c) { return ResultAs(c, "MatMul", DType::kInt32, {0, 1}); }
Status ConvInteger(RuleContext& c) { return ResultAs(c, "Conv", DType::kInt32, {0, 1}); }
Status QLinearMatMul(RuleContext& c) { return ResultAs(c, "MatMul", c.input(7).dtype, {0, 3}); }
Status QLinearConv(RuleContext& c) { return ResultAs(c, "Conv", c.input(7).dtype, {0, 3, 8}); }

Status QGemm(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {0, 3}, {1, 4}));
  return ResultAs(c, "Gemm", c.Has(8) ? c.input(8).dtype : DType::kFloat, {0, 3, 6});
}

Status DynamicQuantizeMatMul(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {1}, {0, 2}));
  return ResultAs(c, "MatMul", TypeOfAny(c, {0, 2}), {0, 1});
}

Status MatMulIntegerToFloat(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {0, 1}, {2, 3}));
  return ResultAs(c, "MatMul", TypeOfAny(c, {2, 3}), {0, 1});
}

Status MatMulNBits(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {1}, {0, 2}));
  ASSIGN_OR_RETURN(const BlockedMatrix b, BlockedMatrix::Of(c.op()));
  const Fact weights = Fact::OfTensor(DType::kFloat, Dims{b.rows, b.columns});
  c.output(0) = Fact::OfTensor(TypeOfAny(c, {0, 2}));
  return ShapeAs(c, "MatMul", {&c.input(0), &weights});
}

Status MatMulBnb4(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {1}, {0, 2}));
  ASSIGN_OR_RETURN(const BlockedMatrix b, BlockedMatrix::Of(c.op()));
  const Fact weights =
      Fact::OfTensor(DType::kFloat, c.op().Flag("transB", true) ? Dims{b.rows, b.columns}
                                                                : Dims{b.columns, b.rows});
  c.output(0) = Fact::OfTensor(TypeOfAny(c, {0, 2}));
  return ShapeAs(c, "MatMul", {&c.input(0), &weights});
}

Status GatherBlockQuantized(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {}, {2}));
  c.output(0) = Fact::OfTensor(c.input(2).dtype);
  const DType dtype = c.input(0).dtype;
  if (c.input(0).rank() < 1 || !c.input(1).shape || dtype == DType::kUnknown) return OkStatus();
  ASSIGN_OR_RETURN(const int64_t bits, CodeBits(c.op(), dtype));
  Dims codes = c.shape(0);
  codes.back() = codes.back() * (BitWidth(dtype) / bits);
  return c.SetShape(GatherBlockDims(c.op(), codes, c.shape(1)));
}

Status QLinearUnary(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {0}, {1, 3}));
  c.output(0) = Fact::OfTensor(TypeOfAny(c, {0, 2, 4}), c.input(0).shape);
  return OkStatus();
}

Status BroadcastSome(RuleContext& c, DType dtype, Indices indices) {
  c.output(0) = Fact::OfTensor(dtype);
  Dims shape;
  for (const int i : indices) {
    if (!c.input(i).shape) return OkStatus();
    shape = c.Broadcast(shape, c.shape(i));
  }
  return c.SetShape(shape);
}

Status QLinearBinary(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {0, 3}, {1, 4, 6}));
  return BroadcastSome(c, TypeOfAny(c, {0, 3, 7}), {0, 3});
}

Status QLinearWhere(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {1, 4}, {2, 5, 7}));
  return BroadcastSome(c, TypeOfAny(c, {1, 4, 8}), {0, 1, 4});
}

Status QLinearConcat(RuleContext& c) {
  RETURN_IF_ERROR(CheckConcatInputs(c.num_inputs()));
  std::vector<int> parts;
  for (int i = 2; i < c.num_inputs(); i += 3) parts.push_back(i);
  RETURN_IF_ERROR(CheckInputs(c, parts, {0}));
  return ResultAs(c, "Concat", TypeOfAny(c, {2, 1}), parts);
}

Status QLinearPool(RuleContext& c) {
  RETURN_IF_ERROR(CheckInputs(c, {0}, {1, 3}));
  c.output(0) = Fact::OfTensor(TypeOfAny(c, {0, 2, 4}));
  return (c.op().Flag("channels_last") ? ShapeWithChannelsLast : ShapeAs)(c, PlainType(c.op()),
                                                                          {&c.input(0)});
}

constexpr Rule kRules[] = {
    {"ConvInteger", 1, ConvInteger, Rule::kNothing},
    {"DequantizeLinear com.microsoft.DequantizeLinear", 1, DequantizeLinear, Rule::kNothing},
    {"DynamicQuantizeLinear", 1, DynamicQuantizeLinear, Rule::kNothing},
    {"MatMulInteger", 1, MatMulInteger, Rule::kNothing},
    {"QLinearConv", 1, QLinearConv, Rule::kNothing},
    {"QLinearMatMul", 1, QLinearMatMul, Rule::kNothing},
    {"QuantizeLinear com.microsoft.QuantizeLinear", 1, QuantizeLinear, Rule::kNothing},
    {"com.microsoft.DynamicQuantizeMatMul", 1, DynamicQuantizeMatMul, Rule::kNothing},
    {"com.microsoft.GatherBlockQuantized", 1, GatherBlockQuantized, Rule::kNothing},
    {"com.microsoft.MatMulBnb4", 1, MatMulBnb4, Rule::kNothing},
    {"com.microsoft.MatMulIntegerToFloat", 1, MatMulIntegerToFloat, Rule::kNothing},
    {"com.microsoft.MatMulNBits", 1, MatMulNBits, Rule::kNothing},
    {"com.microsoft.QGemm", 1, QGemm, Rule::kNothing},
    {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", 1, QLinearBinary, Rule::kNothing},
    {"com.microsoft.QLinearAveragePool com.microsoft.QLinearGlobalAveragePool", 1, QLinearPool,
     Rule::kNothing},
    {"com.microsoft.QLinearConcat", 1, QLinearConcat, Rule::kNothing},
    {"com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax", 1,
     QLinearUnary, Rule::kNothing},
    {"com.microsoft.QLinearWhere", 1, QLinearWhere, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> QuantizationRules() { return kRules; }

}  // namespace tenon::core
