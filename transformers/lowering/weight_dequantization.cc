// DequantizeLinear(constant) -> constant, and so does a Cast of one to a wider type.
//
// A saved model keeps such a node, for its size. A session would only repeat it on every run.
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

Outcome Fold(const Node& node, Rewriter& rewriter) {
  for (const Value* input : node.inputs()) {
    if (input && !ConstantOf(input)) return Decline("an input is not constant");
  }
  const StatusOr<std::vector<Tensor>> real = rewriter.Evaluate(node);
  if (!real.ok()) return Decline("it cannot be evaluated");
  return rewriter.Replace(node.output(0), rewriter.Constant(real->front()));
}

}  // namespace

Transformer WeightDequantization() {
  return {"Converts to float once the float16 and quantized weights that no integer product takes",
          {"Cast", "DequantizeLinear"},
          Fold};
}

}  // namespace tenon::core
