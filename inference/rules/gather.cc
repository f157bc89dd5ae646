#include "graph/formulas/gather.h"

#include "inference/rule.h"

namespace tenon {
namespace {

Status Gather(RuleContext& c) {
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), c.input(0).rank()));
  if (!c.input(1).shape) return OkStatus();
  for (const Dim& index : c.input(1).contents) {
    c.Require({IfNegative(index, -index, index + 1), Condition::kAtMost, c.shape(0)[axis]},
              "the axis is too short for an index");
  }
  return c.SetShape(GatherDims(c.shape(0), c.shape(1), axis));
}

Status GatherNd(RuleContext& c) {
  if (c.input(1).rank() == 0) return Invalid("its indices are a scalar");
  if (!c.input(1).shape || !c.shape(1).back().is_constant()) return OkStatus();
  const int64_t batch = c.op().Int("batch_dims", 0);
  ASSIGN_OR_RETURN(Dims shape,
                   GatherNdDims(c.shape(0), c.shape(1), batch, c.shape(1).back().offset()));
  for (int i = 0; i < batch; ++i) shape[i] = c.Merge(c.shape(0)[i], shape[i], "the batch dims");
  return c.SetShape(shape);
}

constexpr Rule kRules[] = {
    {"Gather", 1, Gather, Rule::kFirstRank, 0b1},
    {"GatherND", 1, GatherNd, Rule::kFirstRank, 0b1},
};

}  // namespace

absl::Span<const Rule> GatherRules() { return kRules; }

}  // namespace tenon
