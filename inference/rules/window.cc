#include "graph/formulas/window.h"

#include "inference/rule.h"

namespace tenon {
namespace {

// [batch, channels, spatial...], where each spatial size must be at least `least`.
StatusOr<Dims> Slide(RuleContext& c, const Dims& x, const Dim& channels, const Ints& kernel,
                     int64_t least) {
  ASSIGN_OR_RETURN(const Window window, ResolveWindow(c.op(), kernel));
  Dims shape = {x[0], channels};
  for (size_t i = 0; i < window.size(); ++i) {
    shape.push_back(window[i].OutputSize(x[i + 2]));
    c.Require({least, Condition::kAtMost, shape.back()}, "the input is too small for the window");
  }
  return shape;
}

Status Conv(RuleContext& c) {
  const int rank = std::max(c.input(0).rank(), c.input(1).rank());
  if (rank < 0) return OkStatus();
  if (rank < 3) return Invalid("X and W must have a rank of 3 or more");
  Dims x = c.ShapeOfRank(0, rank);
  const Dims w = c.ShapeOfRank(1, rank);
  c.Merge(x[1], w[1] * c.op().Int("group", 1), "the channels of X and W");
  const Dim filters = c.Merge(w[0], c.ShapeOfRank(2, 1)[0], "the filters of W and B");
  Ints kernel = c.op().IntList("kernel_shape");
  for (int i = 2; !c.op().Has("kernel_shape") && i < rank; ++i) {
    kernel.push_back(w[i].is_constant() ? w[i].offset() : 1);
    if (!w[i].is_constant()) x[i] = Dim::Unknown();
  }
  if (kernel.size() != rank - 2) return Invalid("kernel_shape is not that of W");
  return c.SetShape(Slide(c, x, filters, kernel, 1));
}

Status Pool(RuleContext& c) {
  const Ints kernel = c.op().IntList("kernel_shape");
  const Dims x = c.ShapeOfRank(0, static_cast<int>(kernel.size()) + 2);
  RETURN_IF_ERROR(c.SetShape(Slide(c, x, x[1], kernel, 0)));
  c.output(1).shape = c.output(0).shape;
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"Conv", 1, Conv, Rule::kNothing},
    {"MaxPool", 1, Pool, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> WindowRules() { return kRules; }

}  // namespace tenon
