#include "graph/formulas/axes.h"
#include "inference/rule.h"
#include "inference/rules/support/common.h"

namespace tenon {
namespace {

Status Softmax(RuleContext& c) {
  RETURN_IF_ERROR(
      ResolveAxis(c.op().Int("axis", c.op().opset() < 13 ? 1 : -1), c.input(0).rank()).status());
  return SameShape(c);
}

Status BatchNormalization(RuleContext& c) {
  Dims x = c.shape(0);
  if (x.size() < 2 || !c.op().Flag("spatial", true)) return SameShape(c);
  for (int i = 1; i < 5; ++i)
    x[1] = c.Merge(x[1], c.ShapeOfRank(i, 1)[0], "the counts of channels");
  for (int i = 1; i < c.num_outputs(); ++i) c.output(i).shape = Dims{x[1]};
  return c.SetShape(x);
}

constexpr Rule kRules[] = {
    {"BatchNormalization", 1, BatchNormalization},
    {"LogSoftmax", 1, Softmax},
    {"Softmax", 1, Softmax},
};

}  // namespace

absl::Span<const Rule> NormalizationRules() { return kRules; }

}  // namespace tenon
