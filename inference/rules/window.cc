#include "graph/operators/window.h"

#include "graph/operators/axes.h"
#include "inference/algebra/pool.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/float_inputs.h"

namespace tenon::core {
namespace {

// f(size), for an `f` that never decreases, taken inside any min and max that `size` is made of.
Dim Distribute(absl::FunctionRef<Dim(const Dim&)> f, const Dim& size) {
  const Atom* atom = LoneAtom(size);
  if (!atom || (atom->kind != Atom::Kind::kMin && atom->kind != Atom::Kind::kMax)) return f(size);
  Dim result = Distribute(f, atom->operands[0] + size.offset());
  for (const Dim& operand : absl::MakeSpan(atom->operands).subspan(1)) {
    const Dim next = Distribute(f, operand + size.offset());
    result = atom->kind == Atom::Kind::kMin ? Min(result, next) : Max(result, next);
  }
  return result;
}

// OutputSize names its input twice where a window may overhang, so a chain of poolings would double
// the expression at each. This is the same size, spelled as in max(n // 8, 1).
Dim SlidSize(const WindowAxis& axis, const Dim& input) {
  if (!axis.may_overhang()) return axis.OutputSize(input);
  return Min(Distribute([&](const Dim& n) { return Max(axis.WholeWindows(n), 1); }, input),
             Distribute([&](const Dim& n) { return axis.BegunWindows(n); }, input));
}

// [batch, channels, spatial...], where each spatial size must be at least `least`.
StatusOr<Dims> Slide(RuleContext& c, const Dims& x, const Dim& channels, const Ints& kernel,
                     int64_t least) {
  ASSIGN_OR_RETURN(const Window window, ResolveWindow(c.op(), kernel));
  Dims shape = {x[0], channels};
  for (size_t i = 0; i < window.size(); ++i) {
    shape.push_back(SlidSize(window[i], x[i + 2]));
    c.Require({least, Condition::kAtMost, shape.back()}, "the input is too small for the window");
  }
  return shape;
}

// The kernel's shape, by its attribute or else by W. Where that is no number, the dim of `x` is
// forgotten, so that nothing is claimed of the output's.
StatusOr<Ints> KernelShape(const Op& op, const Dims& w, Dims& x) {
  Ints kernel = op.IntList("kernel_shape");
  for (size_t i = 2; !op.Has("kernel_shape") && i < w.size(); ++i) {
    kernel.push_back(w[i].is_constant() ? w[i].offset() : 1);
    if (!w[i].is_constant()) x[i] = Dim::Unknown();
  }
  if (kernel.size() + 2 != w.size()) return Invalid("kernel_shape is not that of W");
  return kernel;
}

// `kBias` is the place of B among the inputs.
template <int kBias>
Status Conv(RuleContext& c) {
  const int rank = std::max(c.input(0).rank(), c.input(1).rank());
  if (rank < 0) return OkStatus();
  if (rank < 3) return Invalid("X and W must have a rank of 3 or more");
  Dims x = c.ShapeOfRank(0, rank);
  const Dims w = c.ShapeOfRank(1, rank);
  c.Merge(x[1], w[1] * c.op().Int("group", 1), "the channels of X and W");
  const Dim filters = c.Merge(w[0], c.ShapeOfRank(kBias, 1)[0], "the filters of W and B");
  ASSIGN_OR_RETURN(const Ints kernel, KernelShape(c.op(), w, x));
  return c.SetShape(Slide(c, x, filters, kernel, 1));
}

Status FusedConv(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1}, {2, 3}));
  c.output(0) = Fact::OfTensor(dtype);
  return Conv<2>(c);
}

Status ConvTranspose(RuleContext& c) {
  const int rank = std::max(c.input(0).rank(), c.input(1).rank());
  if (rank < 0) return OkStatus();
  if (rank < 3) return Invalid("X and W must have a rank of 3 or more");
  Dims x = c.ShapeOfRank(0, rank);
  const Dims w = c.ShapeOfRank(1, rank);
  c.Merge(x[1], w[0], "the channels of X and W");
  Dims shape = {x[0], c.Merge(w[1] * c.op().Int("group", 1), c.ShapeOfRank(2, 1)[0],
                              "the filters of W and B")};
  ASSIGN_OR_RETURN(const Ints kernel, KernelShape(c.op(), w, x));
  ASSIGN_OR_RETURN(const TransposedWindow window, TransposedWindow::Resolve(c.op(), kernel));
  for (int i = 2; i < rank; ++i) {
    shape.push_back(window.OutputSize(i - 2, x[i]));
    c.Require({1, Condition::kAtMost, shape.back()}, "the padding leaves no output");
  }
  return c.SetShape(shape);
}

Status MaxUnpool(RuleContext& c) {
  ASSIGN_OR_RETURN(const Window window, ResolveWindow(c.op(), c.op().IntList("kernel_shape")));
  Dims shape = c.ShapeOfRank(0, static_cast<int>(window.size()) + 2);
  if (c.Has(2)) {
    const Dims given = c.input(2).Elements().value_or(Dims(shape.size()));
    if (given.size() != shape.size()) return Invalid("output_shape must have X's rank");
    return c.SetShape(given);
  }
  for (size_t i = 0; i < window.size(); ++i) shape[i + 2] = window[i].SpreadSize(shape[i + 2], 0);
  return c.SetShape(shape);
}

Status Col2Im(RuleContext& c) {
  const Dims x = c.ShapeOfRank(0, 3);
  const std::optional<Dims> image = c.input(1).Elements();
  const std::optional<Dims> block = c.input(2).Elements();
  if (!image && !block) return OkStatus();
  Dims shape = {x[0], block ? FloorDiv(x[1], Product(*block)) : Dim::Unknown()};
  for (const Dim& size : image ? *image : Dims(block->size())) shape.push_back(size);
  return c.SetShape(shape);
}

Status Pool(RuleContext& c) {
  const Ints kernel = c.op().IntList("kernel_shape");
  Dims x = c.ShapeOfRank(0, static_cast<int>(kernel.size()) + 2);
  ASSIGN_OR_RETURN(const Window window, ResolveWindow(c.op(), kernel));
  for (size_t i = 0; i < window.size(); ++i) {
    // Nothing is claimed where onnxruntime gives another size than the standard: it pads
    // automatically as if there were no dilation.
    const WindowAxis& axis = window[i];
    if (axis.padding != WindowAxis::Padding::kExplicit && axis.span() != axis.kernel)
      x[i + 2] = Dim::Unknown();
  }
  RETURN_IF_ERROR(c.SetShape(Slide(c, x, x[1], kernel, 0)));
  c.output(1).shape = c.output(0).shape;
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"AveragePool LpPool MaxPool", 1, Pool, Rule::kNothing},
    {"Col2Im", 1, Col2Im, Rule::kNothing},
    {"Conv", 1, Conv<2>, Rule::kNothing},
    {"ConvTranspose", 1, ConvTranspose, Rule::kNothing},
    {"DeformConv", 1, Conv<3>, Rule::kNothing},
    {"MaxUnpool", 1, MaxUnpool, Rule::kNothing},
    {"com.microsoft.FusedConv", 1, FusedConv, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> WindowRules() { return kRules; }

}  // namespace tenon::core
