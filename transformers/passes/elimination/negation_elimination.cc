// Neg(Neg(x)) -> x, Not(Not(c)) -> c, and Where(Not(c), a, b) -> Where(c, b, a).
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

Outcome Eliminate(const Node& node, Rewriter& rewriter) {
  const Node* negation = node.input(0)->producer();
  if (!negation || !negation->Is(node.Is("Neg") ? "Neg" : "Not"))
    return Decline("its first input is not negated");
  const Value* x = negation->input(0);
  if (!node.Is("Where")) return rewriter.Replace(node.output(0), x);
  return rewriter.Replace(node.output(0),
                          rewriter.Make("Where", {x, node.input(2), node.input(1)}));
}

}  // namespace

Transformer NegationElimination() {
  return {"Removes a double negation, or a Not before a Where", {"Neg", "Not", "Where"}, Eliminate};
}

}  // namespace tenon::core
