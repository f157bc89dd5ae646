// Replaces an If by the one branch that a successful run can take.
#include "absl/algorithm/container.h"
#include "transformers/rewriter.h"

namespace tenon {
namespace {

bool CanSucceed(const Graph& branch, const Rewriter& rewriter) {
  return absl::c_none_of(branch.return_node().inputs(),
                         [&](const Value* result) { return rewriter.fact(result).is_never(); });
}

Outcome Inline(const Node& node, Rewriter& rewriter) {
  if (!node.is_used()) return Decline("it is dead");
  const Dim condition = rewriter.fact(node.input(0)).Scalar();
  const Graph& yes = *node.subgraph("then_branch");
  const Graph& no = *node.subgraph("else_branch");
  const bool may_be_true = condition.MayBe(1) && CanSucceed(yes, rewriter);
  const bool may_be_false = condition.MayBe(0) && CanSucceed(no, rewriter);
  if (may_be_true == may_be_false) return Decline("either branch may be taken");
  const Graph& taken = may_be_true ? yes : no;
  for (const Value* output : node.outputs()) {
    if (rewriter.fact(taken.result(output->index())).dtype != rewriter.fact(output).dtype)
      return Decline("only the If declares the type of an output");
  }
  return rewriter.Inline(taken);
}

}  // namespace

Transformer IfInlining() {
  return {"IfInlining", "Replaces an If by the only branch that can be taken", {"If"}, Inline};
}

}  // namespace tenon
