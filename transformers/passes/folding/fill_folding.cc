// Cast(ConstantOfShape<1.0>(shape)) -> ConstantOfShape<1>(shape), and the same for arithmetic and
// comparisons with a constant scalar.
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

Outcome Fold(const Node& node, Rewriter& rewriter) {
  const Fact& y = rewriter.fact(node.output(0));
  const Node* fill = nullptr;
  std::vector<Tensor> scalars;
  for (const Value* input : node.inputs()) {
    const Tensor* constant = ConstantOf(input);
    if (!input || (constant && constant->rank() == 0)) {
      scalars.push_back(input ? *constant : Tensor());
    } else if (!fill && ProducerIf(input, "ConstantOfShape")) {
      fill = input->producer();
      scalars.push_back(FillValue(*fill));
    } else {
      return Decline("it does not apply constant scalars to a ConstantOfShape");
    }
  }
  if (!fill || !IsClassicNumber(y.dtype)) return Decline("no ConstantOfShape can give its output");
  // A run keeps float16 arithmetic in float.
  if (y.dtype == DType::kFloat16 && !node.Is("Cast")) return Decline("it would round to float16");
  const Tensor value = Computed(node.op().type(), scalars, node.op().attributes(), rewriter);
  if (value.size() != 1) return Decline("it cannot be evaluated");
  rewriter.Inspect(fill->output(0));
  return ReplaceAndPrune(
      node.output(0),
      rewriter.Make("ConstantOfShape", {fill->input(0)}, {{"value", value.Reshaped({1})}}),
      rewriter);
}

}  // namespace

Transformer FillFolding() {
  return {"Applies a Cast or arithmetic to the value of the ConstantOfShape before it",
          {"Add", "Cast", "Div", "Equal", "Greater", "Less", "Mul", "Neg", "Not", "Sub"},
          Fold};
}

}  // namespace tenon::core
