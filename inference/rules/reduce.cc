#include <numeric>

#include "graph/formulas/axes.h"
#include "inference/rule.h"

namespace tenon {
namespace {

Status Reduce(RuleContext& c) {
  const bool keep = c.op().Flag("keepdims", true);
  const std::optional<Ints> axes = c.IntsParam("axes", 1);
  if (!c.input(0).shape) {
    const bool to_scalar = axes && axes->empty() && !keep && !c.op().Flag("noop_with_empty_axes");
    return to_scalar ? c.SetShape(Dims()) : OkStatus();
  }
  if (!axes) return keep ? c.SetShape(Dims(c.shape(0).size())) : OkStatus();
  ASSIGN_OR_RETURN(const AxisMask mask, ReducedAxes(c.op(), *axes, c.input(0).rank()));
  return c.SetShape(CollapseAxes(c.shape(0), mask, keep));
}

// Also follows a reduction of sizes to one number.
template <Dim (*kCombine)(const Dim&, const Dim&)>
Status ReduceSizes(RuleContext& c) {
  RETURN_IF_ERROR(Reduce(c));
  const std::vector<Dim>& x = c.input(0).contents;
  if (!x.empty() && c.input(0).dtype == DType::kInt64 && c.output(0).shape &&
      Product(*c.output(0).shape) == 1) {
    c.output(0).contents = {std::accumulate(x.begin() + 1, x.end(), x[0], kCombine)};
  }
  return OkStatus();
}

Dim Plus(const Dim& a, const Dim& b) { return a + b; }
Dim Times(const Dim& a, const Dim& b) { return a * b; }

Status ArgExtreme(RuleContext& c) {
  ASSIGN_OR_RETURN(const AxisMask mask, ResolveAxes({c.op().Int("axis", 0)}, c.input(0).rank()));
  return c.SetShape(CollapseAxes(c.shape(0), mask, c.op().Flag("keepdims", true)));
}

Status GlobalPool(RuleContext& c) {
  Dims shape = c.shape(0);
  if (shape.size() < 2) return Invalid("its input has no channel axis");
  std::fill(shape.begin() + 2, shape.end(), 1);
  return c.SetShape(shape);
}

constexpr Rule kRules[] = {
    {"ArgMax", 1, ArgExtreme},
    {"GlobalAveragePool", 1, GlobalPool},
    {"ReduceMax", 1, ReduceSizes<Max>, Rule::kNothing},
    {"ReduceMean", 1, Reduce, Rule::kNothing},
    {"ReduceMin", 1, ReduceSizes<Min>, Rule::kNothing},
    {"ReduceProd", 1, ReduceSizes<Times>, Rule::kNothing},
    {"ReduceSum", 1, ReduceSizes<Plus>, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> ReduceRules() { return kRules; }

}  // namespace tenon
