// view(Transpose(view(x))) -> Transpose(x), when the first view only joins neighbouring axes:
//
//   [B, H, S, D] -> [B * H, S, D] -> [B * H, D, S] -> [B, H, D, S]
//
// If the last shape is not a permutation of the first, one view stays.
#include "absl/algorithm/container.h"
#include "graph/formulas/axes.h"
#include "transformers/passes/support/nodes.h"
#include "transformers/passes/support/pruning.h"
#include "transformers/passes/support/views.h"

namespace tenon {
namespace {

// For each dim of `joined`, the run of axes of `x` whose product it is.
std::optional<std::vector<Ints>> Runs(const Dims& x, const Dims& joined) {
  std::vector<Ints> runs;
  int axis = 0;
  for (const Dim& dim : joined) {
    Ints& run = runs.emplace_back();
    for (Dim product = 1; !SurelyEqual(product, dim); product = product * x[axis++]) {
      if (axis == x.size()) return std::nullopt;
      run.push_back(axis);
    }
  }
  for (; axis < x.size(); ++axis) {
    if (x[axis] != 1 || runs.empty()) return std::nullopt;
    runs.back().push_back(axis);
  }
  return runs;
}

Outcome Unfold(const Node& last, Rewriter& rewriter) {
  const Node* transpose = SoleProducer(last.input(0), "Transpose");
  const Node* first = transpose ? SoleProducer(transpose->input(0)) : nullptr;
  if (!first || !IsView(*first, rewriter)) return Decline("it does not follow a transposed view");
  const std::optional<Dims>& x = rewriter.fact(first->input(0)).shape;
  const Fact& joined = rewriter.fact(first->output(0));
  const std::optional<Dims>& wanted = rewriter.fact(last.output(0)).shape;
  if (!x || !joined.shape || !wanted) return Decline("a rank is not known");
  const std::optional<std::vector<Ints>> runs = Runs(*x, *joined.shape);
  const StatusOr<Ints> outer = ResolvePermutation(transpose->op(), joined.rank());
  if (!runs || !outer.ok()) return Decline("the first view does more than join axes");

  Ints perm;
  for (const int64_t run : *outer) absl::c_copy((*runs)[run], std::back_inserter(perm));
  Dims transposed;
  for (const int64_t axis : perm) transposed.push_back((*x)[axis]);
  const std::optional<View> view = PlanView(transposed, *wanted, rewriter);
  if (!view) return Decline("no single view is known to give its shape");
  const Value* y = first->input(0);
  if (!absl::c_is_sorted(perm)) y = rewriter.Make("Transpose", {y}, {{"perm", perm}});
  return ReplaceAndPrune(last.output(0), MakeView(*view, y, rewriter), rewriter);
}

}  // namespace

Transformer TransposeUnfolding() {
  return {"TransposeUnfolding",
          "Transposes a tensor directly where it was reshaped only to be transposed",
          {"Reshape", "Squeeze", "Unsqueeze"},
          Unfold};
}

}  // namespace tenon
