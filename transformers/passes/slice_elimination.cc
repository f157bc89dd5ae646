// Slice(x) -> x, when every axis is provably kept whole and in order.
#include "inference/rules/slice.h"
#include "transformers/rewriter.h"

namespace tenon {
namespace {

Outcome Eliminate(const Node& slice, Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.fact(slice.input(0)).shape;
  if (!shape) return Decline("the rank is not known");
  const StatusOr<std::vector<AxisRange<Dim>>> ranges = ResolveSlice(rewriter.operands(slice));
  if (!ranges.ok()) return Decline("the axes or steps are not known");
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const AxisRange<Dim>& range = (*ranges)[axis];
    if (!SurelyEqual(range.length, (*shape)[axis])) return Decline("it may drop elements");
    if (range.step < 0 && !SurelyAtMost(range.length, 1)) return Decline("it reverses an axis");
  }
  return rewriter.Replace(slice.output(0), slice.input(0));
}

}  // namespace

Transformer SliceElimination() {
  return {"SliceElimination",
          "Removes a Slice that keeps every element in order",
          {"Slice"},
          Eliminate};
}

}  // namespace tenon
