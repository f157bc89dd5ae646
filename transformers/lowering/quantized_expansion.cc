// QLinearAdd(a, b) -> QuantizeLinear(Add(DequantizeLinear(a), DequantizeLinear(b)))
//
// That is what com.microsoft's quantized operators mean. Spelled out, they follow a change of
// layout.
#include "absl/algorithm/container.h"
#include "graph/formulas/quantization.h"
#include "transformers/lowering/support.h"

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

Outcome Expand(const Node& node, Rewriter& rewriter) {
  if (!IsLowerable(node, rewriter) || node.op().Flag("channels_last"))
    return Decline("its output is not plain");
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
    return Decline("its operands are not on whole grids of one type");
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
  return {"QuantizedExpansion",
          "Spells out QLinearAdd and its like with standard operators",
          {"com.microsoft.QLinearAdd", "com.microsoft.QLinearConcat",
           "com.microsoft.QLinearGlobalAveragePool", "com.microsoft.QLinearLeakyRelu",
           "com.microsoft.QLinearMul", "com.microsoft.QLinearSigmoid"},
          Expand};
}

}  // namespace tenon::core
