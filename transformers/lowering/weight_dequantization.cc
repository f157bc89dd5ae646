// DequantizeLinear(constant) -> constant, and so does a Cast of one, or any node of constants that
// gives no more elements than it reads, such as the Transpose of a weight that has other readers.
//
// A saved model keeps such a node, for its size. A session would only repeat it on every run.
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

Outcome Fold(const Node& node, Rewriter& rewriter) {
  int64_t elements = 0;
  for (int i = 0; i < node.num_inputs(); ++i) {
    const Tensor* constant = ConstantOf(node.input(i));
    if (node.input(i) && !constant) return Decline("an input is not constant");
    elements += constant ? constant->size() : 0;
  }
  if (!node.subgraphs().empty() || HasTrait(node.op(), Trait::kRandom))
    return Decline("it has a subgraph, or is random");
  for (const Value* output : node.outputs()) {
    const std::optional<Shape> shape = rewriter.fact(output).StaticShape();
    if (!shape || Product(*shape) > elements) return Decline("it expands its inputs");
    elements -= Product(*shape);
  }
  const StatusOr<std::vector<Tensor>> results = rewriter.Evaluate(node);
  if (!results.ok()) return Decline("it cannot be evaluated");
  std::vector<const Value*> constants;
  for (const Tensor& result : *results) constants.push_back(rewriter.Constant(result));
  return rewriter.Replace(node, constants);
}

}  // namespace

Transformer WeightDequantization() {
  return {
      "Converts once the weights that no product reads as they are stored: float16, quantized, "
      "transposed and the like",
      {},
      Fold};
}

}  // namespace tenon::core
