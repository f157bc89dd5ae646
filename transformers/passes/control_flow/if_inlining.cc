// Replaces an If by the one branch that a successful run can take, or by either if they are alike.
#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "graph/ir/signature.h"
#include "graph/operators/traits.h"
#include "transformers/matching/branch_viability.h"

namespace tenon::core {
namespace {

bool CanSucceed(const Graph& branch, const Rewriter& rewriter) {
  return absl::c_none_of(branch.return_node().inputs(),
                         [&](const Value* result) { return rewriter.fact(result).is_never(); });
}

// Exporters write "squeeze if the dim is 1" as an If whose branches differ in rank. Often what
// follows can work with only one of the two.
bool HidesARank(const Node& node, const Rewriter& rewriter) {
  return absl::c_any_of(node.outputs(), [&](const Value* output) {
    return output->is_used() && !rewriter.fact(output).shape;
  });
}

// Whether they apply the same operators to the same values, in the same order.
bool AreAlike(const Graph& a, const Graph& b) {
  absl::flat_hash_map<const Value*, const Value*> twins;
  const auto correspond = [&](const Value* x, const Value* y) {
    return x == y || (y && twins[x] == y);
  };
  const Node* other = &*b.nodes().begin();
  for (const Node& node : a.nodes()) {
    if (node.op() != other->op() || node.num_outputs() != other->num_outputs() ||
        !node.subgraphs().empty() || HasTrait(node.op(), Trait::kRandom) ||
        IsUnknownOperator(node) || !absl::c_equal(node.inputs(), other->inputs(), correspond))
      return false;
    for (const Value* output : node.outputs()) twins[output] = other->output(output->index());
    other = other->next();
  }
  return other->is_return() && absl::c_equal(a.return_node().inputs(), other->inputs(), correspond);
}

const Graph* OnlyBranch(const Node& node, const Rewriter& rewriter) {
  const Dim condition = rewriter.fact(node.input(0)).Scalar();
  const Graph* yes = node.subgraph("then_branch");
  const Graph* no = node.subgraph("else_branch");
  const bool may_be_true = condition.MayBe(1) && CanSucceed(*yes, rewriter);
  const bool may_be_false = condition.MayBe(0) && CanSucceed(*no, rewriter);
  if (may_be_true != may_be_false) return may_be_true ? yes : no;
  if (may_be_true && AreAlike(*yes, *no)) return yes;
  if (!may_be_true || !HidesARank(node, rewriter)) return nullptr;
  const Viability if_true = ViabilityOf(*yes, rewriter);
  const Viability if_false = ViabilityOf(*no, rewriter);
  if (if_true == Viability::kSucceeds && if_false == Viability::kAlwaysFails) return yes;
  return if_false == Viability::kSucceeds && if_true == Viability::kAlwaysFails ? no : nullptr;
}

Outcome Inline(const Node& node, Rewriter& rewriter) {
  const Graph* taken = OnlyBranch(node, rewriter);
  if (!taken) return Decline("either branch may be taken");
  for (const Value* output : node.outputs()) {
    if (rewriter.fact(taken->result(output->index())).dtype != rewriter.fact(output).dtype)
      return Decline("only the If declares the type of an output");
  }
  return rewriter.Inline(*taken);
}

}  // namespace

Transformer IfInlining() {
  return {
      .summary =
          "Replaces an If by the only branch that can be taken, or by one of two that are alike",
      .roots = {"If"},
      .apply = Inline,
      .reveals_shapes = true};
}

}  // namespace tenon::core
