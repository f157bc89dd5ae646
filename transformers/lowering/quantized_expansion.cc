// QLinearAdd(a, b) -> QuantizeLinear(Add(DequantizeLinear(a), DequantizeLinear(b)))
//
// That is what com.microsoft's quantized operators mean. Spelled out, they follow a change of
// layout.
#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/quantization.h"
#include "transformers/conversion/integer_operators.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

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
  const auto places = QuantizedInputs::Of(node.op(), node.num_inputs());
  if (!absl::c_all_of(places.operands, is_operand) || !is_grid(places.output_scale))
    return Decline("its inputs need per-tensor scales and zero points of one type");
  if (!std::isnormal(NumberOf(node.input(static_cast<int>(places.output_scale))).value_or(1)))
    return Decline("the scale of its output is 0 or not finite");
  if (MayBreakTiesOtherwise(Draft::Of(node)))
    return Decline("QuantizeLinear may round its ties the other way");
  return ReplaceByExpansion(node, SpellQLinear, rewriter);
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
