// QLinearAdd(a, b) -> QuantizeLinear(Add(DequantizeLinear(a), DequantizeLinear(b)))
//
// Products become MatMulInteger, whose sums are exact.
#include "transformers/conversion/integer_operators.h"

#include "graph/operators/channels.h"
#include "graph/operators/quantization.h"
#include "transformers/conversion/standard_operators.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

// Of rounding the activations to 8 bits at each step of a sequence.
constexpr double kDynamicQuantizationError = 0.05;

const Value* Dequantized(const Draft& d, int64_t i, Builder& b) {
  return b("DequantizeLinear", {d.input(i), d.input(i + 1), d.input(i + 2)});
}

const Value* ZeroPoint(const Draft& d, int i, DType dtype, Builder& b) {
  return d.input(i) ? d.inputs[i] : b.Number(0, dtype);
}

// Rounds after the zero point has been added.
const Value* RoundSteps(const Value* steps, const Value* zero, Builder& b) {
  return b("QuantizeLinear",
           {b.Plus(steps, b.Cast(zero, DType::kFloat)), b.Like(1, steps), b.Like(0, zero)});
}

StatusOr<const Value*> Pool(const Draft& d, const Value* x, Builder& b) {
  ASSIGN_OR_RETURN(const int rank, b.RankOf(x));
  const bool is_last = d.op.Flag("channels_last") && rank > 2;
  Draft pool{d.op, {is_last ? b.Transpose(x, ToChannelsFirst(rank)) : x}};
  pool.Drop("channels_last");
  // As it does, AveragePool counted a window that overhangs the whole image until opset 18.
  pool.Become(PlainType(d.op), 18);
  if (d.op.Flag("count_include_pad") && d.op.Flag("ceil_mode"))
    return Unsupported("it counts taps past its padding, which AveragePool does not");
  const Value* y = b.Make(pool)[0];
  return is_last ? b.Transpose(y, ToChannelsLast(rank)) : y;
}

StatusOr<ValueList> QuantizeOrDequantize(const Draft& d, Builder& b) {
  return ValueList{b(d.op.type(), d.inputs, d.op.attributes())};
}

// a * b * scales + bias
const Value* RealProduct(const ValueList& integers, const Value* a_scale, const Value* b_scale,
                         const Value* bias, Builder& b) {
  const Value* sums = b.Cast(b("MatMulInteger", integers), DType::kFloat);
  const Value* scale = b("Mul", {b.Cast(a_scale, DType::kFloat), b.Cast(b_scale, DType::kFloat)});
  return b.Plus(b.Cast(b("Mul", {sums, scale}), b.dtype(b_scale)), bias);
}

StatusOr<ValueList> MatMulIntegerToFloat(const Draft& d, Builder& b) {
  return ValueList{RealProduct({d.inputs[0], d.inputs[1], d.input(4), d.input(5)}, d.inputs[2],
                               d.inputs[3], d.input(6), b)};
}

StatusOr<ValueList> DynamicQuantizeMatMul(const Draft& d, Builder& b) {
  const ValueList a = b.Make(
      {Op("", "DynamicQuantizeLinear", Builder::kOpset), {b.Cast(d.inputs[0], DType::kFloat)}, 3});
  return ValueList{
      RealProduct({a[0], d.inputs[1], a[2], d.input(3)}, a[1], d.inputs[2], d.input(4), b)};
}

StatusOr<ValueList> QGemm(const Draft& d, Builder& b) {
  const auto factor = [&](int i, std::string_view flag) {
    return d.op.Flag(flag) ? b.Transpose(d.inputs[i], {1, 0}) : d.inputs[i];
  };
  const Value* sums =
      b("MatMulInteger", {factor(0, "transA"), factor(3, "transB"), d.input(2), d.input(5)});
  const Value* scale = b.Times(b("Mul", {d.inputs[1], d.inputs[4]}), d.op.Float("alpha", 1));
  const Value* y = b("Mul", {b.Cast(b.Plus(sums, d.input(6)), DType::kFloat), scale});
  return ValueList{d.input(8) ? b("QuantizeLinear", {y, d.inputs[7], d.inputs[8]}) : y};
}

// The weights stay quantized, and the activations are no longer rounded.
StatusOr<ValueList> DynamicQuantizeLstm(const Draft& d, Builder& b) {
  constexpr int kFirstScale = 8;
  Draft lstm = d;
  for (const int i : {1, 2}) {
    const auto spread = [&](const Value* parameter) {
      const Value* real = b.Cast(parameter, DType::kFloat);
      return b.Unsqueeze(real, b.fact(real).rank() == 2 ? Ints{1} : Ints{1, 2});
    };
    const Value* scale = d.input(kFirstScale + 2 * i - 2);
    const Value* zero = d.input(kFirstScale + 2 * i - 1);
    RETURN_IF_ERROR(b.RankOf(scale).status());
    RETURN_IF_ERROR(b.RankOf(zero).status());
    const Value* codes = b("DequantizeLinear", {d.inputs[i], b.Number(1, DType::kFloat)});
    lstm.inputs[i] =
        b.Transpose(b("Mul", {b("Sub", {codes, spread(zero)}), spread(scale)}), {0, 2, 1});
  }
  lstm.inputs.resize(kFirstScale);
  lstm.Become("LSTM", Builder::kOpset);
  b.rewriter().DeclareTolerance(kDynamicQuantizationError);
  return b.Make(lstm);
}

constexpr ExpansionRow kRows[] = {
    {"com.microsoft.DequantizeLinear com.microsoft.QuantizeLinear", QuantizeOrDequantize},
    {"com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm},
    {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat},
    {"com.microsoft.QGemm", QGemm},
    {"com.microsoft.QLinearAdd com.microsoft.QLinearAveragePool com.microsoft.QLinearConcat "
     "com.microsoft.QLinearGlobalAveragePool com.microsoft.QLinearLeakyRelu "
     "com.microsoft.QLinearMul com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax "
     "com.microsoft.QLinearWhere",
     SpellQLinear},
};

}  // namespace

QuantizedInputs QuantizedInputs::Of(const Op& op, int num_inputs) {
  const std::string_view type = PlainType(op);
  if (type == "Add" || type == "Mul") return {{0, 3}, 6};
  if (type == "Where") return {{1, 4}, 7};
  if (type != "Concat") return {{0}, 3};
  QuantizedInputs places{{}, 0};
  for (int i = 2; i < num_inputs; i += 3) places.operands.push_back(i);
  return places;
}

bool MayBreakTiesOtherwise(const Draft& d) {
  const std::string_view type = PlainType(d.op);
  const auto is_odd = [](const Value* zero) {
    return zero && (!ConstantOf(zero) || ConstantOf(zero)->ToInts()[0] % 2 != 0);
  };
  if (type == "AveragePool") return is_odd(d.input(4));
  if (type != "Add" && type != "Mul") return false;
  const std::optional<double> a = NumberOf(d.input(1));
  const std::optional<double> b = NumberOf(d.input(4));
  const std::optional<double> y = NumberOf(d.input(6));
  if (!a || !b || !y || (d.input(7) && !ConstantOf(d.input(7)))) return true;
  const auto makes_ties = [&](double scale) {
    const float steps = static_cast<float>(scale) / static_cast<float>(*y);
    return steps != std::floor(steps) && 256 * steps == std::floor(256 * steps);
  };
  if (type == "Add") return makes_ties(*a) || makes_ties(*b);
  return makes_ties(*a * *b) && is_odd(d.input(7));
}

StatusOr<ValueList> SpellQLinear(const Draft& d, Builder& b) {
  const std::string_view type = PlainType(d.op);
  const auto [operands, place] = QuantizedInputs::Of(d.op, static_cast<int>(d.inputs.size()));
  const Value* scale = d.input(place);
  const Value* zero = ZeroPoint(d, place + 1, b.dtype(d.inputs[operands[0]]), b);
  const bool rounds_last = MayBreakTiesOtherwise(d);
  if (rounds_last && type == "Add") {
    // Where the scales are in a ratio such as 1 to 2, these are exact.
    const auto in_steps = [&](int i) {
      return b("DequantizeLinear",
               {d.inputs[i], b("Div", {d.inputs[i + 1], scale}), d.input(i + 2)});
    };
    return ValueList{RoundSteps(b("Add", {in_steps(0), in_steps(3)}), zero, b)};
  }
  ValueList reals = type == "Where" ? ValueList{d.inputs[0]} : ValueList();
  for (const int64_t i : operands) reals.push_back(Dequantized(d, i, b));
  const Value* real = nullptr;
  if (type.ends_with("Pool")) {
    ASSIGN_OR_RETURN(real, Pool(d, reals[0], b));
  } else if (type == "Softmax") {
    const int opset = d.op.Int("opset", 13) < 13 ? 11 : 13;
    real = b.Make({Op("", "Softmax", opset, {{"axis", d.op.Int("axis", -1)}}), reals})[0];
    // onnxruntime gives a probability of 1 a whole number of steps.
    scale = b("Reciprocal", {b("Floor", {b("Reciprocal", {scale})})});
  } else {
    real = b(type, reals, d.op.attributes());
  }
  return ValueList{rounds_last ? RoundSteps(b("Div", {real, scale}), zero, b)
                               : b("QuantizeLinear", {real, scale, zero})};
}

Transformer IntegerOperatorExpansion() {
  return Expanding("IntegerOperatorExpansion", "Spells out onnxruntime's quantized operators",
                   kRows);
}

}  // namespace tenon::core
