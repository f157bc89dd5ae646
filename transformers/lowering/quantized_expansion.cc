// QLinearAdd(a, b) -> QuantizeLinear(Add(DequantizeLinear(a), DequantizeLinear(b)))
//
// That is what com.microsoft's quantized operators mean. Spelled out, they follow a change of
// layout.
#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/quantization.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

// The inputs that hold operands, and the output's scale. A scale and a zero point follow an
// operand.
struct Places {
  Ints operands;
  int output_scale;
};

Places PlacesIn(const Node& node) {
  const std::string_view type = PlainType(node.op());
  if (type == "Add" || type == "Mul") return {{0, 3}, 6};
  if (type != "Concat") return {{0}, 3};
  Places places{{}, 0};
  for (int i = 2; i < node.num_inputs(); i += 3) places.operands.push_back(i);
  return places;
}

// Whether many results of a QLinearAdd or a QLinearMul may lie just halfway between two steps,
// where QuantizeLinear would round them the other way.
bool MayBreakTiesOtherwise(const Node& node) {
  const std::string_view type = PlainType(node.op());
  if (type != "Add" && type != "Mul") return false;
  const Tensor* a = ConstantOf(node.input(1));
  const Tensor* b = ConstantOf(node.input(4));
  const Tensor* y = ConstantOf(node.input(6));
  const Tensor* zero = ConstantOf(node.input(7));
  if (!a || !b || !y || !zero) return true;
  const auto makes_ties = [&](float scale) {
    const float steps = scale / *y->data<float>();
    return steps != std::floor(steps) && 256 * steps == std::floor(256 * steps);
  };
  if (type == "Add") return makes_ties(*a->data<float>()) || makes_ties(*b->data<float>());
  return makes_ties(*a->data<float>() * *b->data<float>()) && zero->ToInts()[0] % 2 != 0;
}

Outcome Expand(const Node& node, Rewriter& rewriter) {
  if (!IsLowerable(node, rewriter) || node.op().Flag("channels_last"))
    return Decline("its output is not a tensor of known rank");
  const DType dtype = rewriter.fact(node.output(0)).dtype;
  const auto is_scalar = [&](int64_t i, DType wanted) {
    const Value* input = node.input(static_cast<int>(i));
    return HasOneElement(input, rewriter) && rewriter.fact(input).rank() <= 1 &&
           rewriter.fact(input).dtype == wanted;
  };
  const auto is_grid = [&](int64_t scale) {
    return is_scalar(scale, DType::kFloat) && is_scalar(scale + 1, dtype);
  };
  const auto is_operand = [&](int64_t i) {
    return rewriter.fact(node.input(static_cast<int>(i))).dtype == dtype && is_grid(i + 1);
  };
  const Places places = PlacesIn(node);
  if (!absl::c_all_of(places.operands, is_operand) || !is_grid(places.output_scale))
    return Decline("its inputs need per-tensor scales and zero points of one type");
  if (!std::isnormal(NumberOf(node.input(static_cast<int>(places.output_scale))).value_or(1)))
    return Decline("the scale of its output is 0 or not finite");
  if (MayBreakTiesOtherwise(node))
    return Decline("QuantizeLinear may round its ties the other way");
  const std::vector<const Value*> inputs = node.inputs();
  std::vector<const Value*> reals;
  for (const int64_t i : places.operands)
    reals.push_back(rewriter.Make("DequantizeLinear", absl::MakeSpan(inputs).subspan(i, 3)));
  Attributes attributes;
  if (PlainType(node.op()) == "Concat") attributes.push_back({"axis", node.op().Int("axis", 0)});
  if (PlainType(node.op()) == "LeakyRelu")
    attributes.push_back({"alpha", node.op().Float("alpha", 0.01F)});
  const Value* real = rewriter.Make(PlainType(node.op()), reals, attributes);
  return rewriter.Replace(node.output(0),
                          rewriter.Make("QuantizeLinear", {real, inputs[places.output_scale],
                                                           inputs[places.output_scale + 1]}));
}

}  // namespace

Transformer QuantizedExpansion() {
  return {"Spells out QLinearAdd and its like with standard operators",
          {"com.microsoft.QLinearAdd", "com.microsoft.QLinearConcat",
           "com.microsoft.QLinearGlobalAveragePool", "com.microsoft.QLinearLeakyRelu",
           "com.microsoft.QLinearMul", "com.microsoft.QLinearSigmoid"},
          Expand};
}

}  // namespace tenon::core
