// Leaves to an operator the broadcasting that it would do by itself.
//
//   Add(Expand(a, Shape(b)), b)            ->  Add(a, b)
//   Mul(ConstantOfShape<2>(Shape(b)), b)   ->  Mul(2, b)
#include "transformers/matching/constants.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// The fact of what `node` spreads over its output, if that is all it does.
std::optional<Fact> Seed(const Node& node, const Rewriter& rewriter) {
  if (node.Is("Expand")) return rewriter.fact(node.input(0));
  if (!node.Is("ConstantOfShape")) return std::nullopt;
  const Tensor value = FillValue(node);
  if (!value) return std::nullopt;
  return Fact::OfConstant(std::make_shared<const Tensor>(value));
}

Outcome Eliminate(const Node& node, Rewriter& rewriter) {
  if (node.num_inputs() > 3 || rewriter.opset() < 8)
    return Decline(
        "it has too many inputs, or its opset is older than multidirectional broadcasting");
  const Value* output = node.output(0);
  if (node.Is("Pow") && !IsFloat(rewriter.fact(output).dtype))
    return Decline("a power of integers overflows differently where its exponent is a scalar");
  std::vector<const Value*> inputs = node.inputs();
  const int num_broadcast = node.Is("Expand") ? 1 : node.num_inputs();
  for (int i = 0; i < num_broadcast; ++i) {
    const Node* producer = rewriter.Inspect(inputs[i]);
    const std::optional<Fact> seed = producer ? Seed(*producer, rewriter) : std::nullopt;
    if (!seed) continue;
    Operands::Inputs facts;
    for (const Value* input : inputs) facts.push_back(&rewriter.fact(input));
    facts[i] = &*seed;
    const Fact predicted = Predict(node.op(), facts, rewriter);
    if (!SurelyAlike(predicted, rewriter.fact(output)) || !SaysAsMuch(predicted, output, rewriter))
      continue;
    if (producer->Is("Expand")) {
      inputs[i] = producer->input(0);
    } else if (Tensor scalar = seed->AsTensor()) {
      inputs[i] = rewriter.Constant(std::move(scalar));
    } else {
      continue;
    }
    return ReplaceAndPrune(output, rewriter.Make(node.op().type(), inputs, node.op().attributes()),
                           rewriter);
  }
  return Decline("no operand is expanded needlessly");
}

}  // namespace

Transformer BroadcastElimination() {
  return {"Skips an Expand or a ConstantOfShape before an operator that broadcasts",
          {"Add", "And", "Div", "Equal", "Expand", "Greater", "GreaterOrEqual", "Less",
           "LessOrEqual", "Max", "Min", "Mod", "Mul", "Or", "Pow", "Sub", "Sum", "Where", "Xor"},
          Eliminate};
}

}  // namespace tenon::core
