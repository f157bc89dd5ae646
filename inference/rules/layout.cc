#include "graph/formulas/axes.h"
#include "graph/formulas/pad.h"
#include "inference/rule.h"

namespace tenon {
namespace {

Status Transpose(RuleContext& c) {
  const int rank =
      c.input(0).shape ? c.input(0).rank() : static_cast<int>(c.op().IntList("perm").size());
  if (rank == 0 && !c.input(0).shape) return OkStatus();
  ASSIGN_OR_RETURN(const Ints perm, ResolvePermutation(c.op(), rank));
  const Dims x = c.ShapeOfRank(0, rank);
  Dims shape;
  for (const int64_t axis : perm) shape.push_back(x[axis]);
  return c.SetShape(shape);
}

Status Expand(RuleContext& c) {
  const std::optional<Dims> target = c.input(1).Elements();
  return target ? c.SetShape(c.Broadcast(c.shape(0), *target)) : OkStatus();
}

Status Concat(RuleContext& c) {
  int rank = -1;
  for (int i = 0; i < c.num_inputs() && rank < 0; ++i) rank = c.input(i).rank();
  if (rank < 0) return OkStatus();
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), rank));
  Dims shape = c.ShapeOfRank(0, rank);
  for (int i = 1; i < c.num_inputs(); ++i) {
    const Dims part = c.ShapeOfRank(i, rank);
    for (int k = 0; k < rank; ++k) {
      shape[k] =
          k == axis ? shape[k] + part[k] : c.Merge(shape[k], part[k], "the dims beside the axis");
    }
  }
  return c.SetShape(shape);
}

Status Pad(RuleContext& c) {
  const std::optional<Dims> given = c.DimsParam("pads", 1);
  const std::optional<Ints> axes = c.IntsParam("axes", 3);
  if (!given || !axes) return c.SetShape(Dims(c.shape(0).size()));
  ASSIGN_OR_RETURN(const Dims pads, PadsPerAxis(*given, *axes, c.input(0).rank()));
  return c.SetShape(PaddedDims(c.shape(0), pads));
}

constexpr Rule kRules[] = {
    {"Concat", 1, Concat, Rule::kNothing, Rule::kEveryInput},
    {"Expand", 1, Expand, Rule::kFirstRank, 0b1},
    {"Pad", 1, Pad},
    {"Pad", 11, Pad, Rule::kFirstRank, 0b101},
    {"Transpose", 1, Transpose, Rule::kNothing, 0b1},
};

}  // namespace

absl::Span<const Rule> LayoutRules() { return kRules; }

}  // namespace tenon
