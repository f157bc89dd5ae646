#include "graph/formulas/axes.h"
#include "graph/formulas/slice.h"
#include "inference/rule.h"

namespace tenon {
namespace {

// The most items whose shapes are followed one by one.
constexpr int64_t kMaxItems = 256;

Status SplitToSequence(RuleContext& c) {
  Fact& sequence = c.output(0);
  sequence.dtype = c.input(0).dtype;
  if (!c.input(0).shape) return OkStatus();
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), c.input(0).rank()));
  Dims shape = c.shape(0);
  const Dim total = shape[axis];
  if (!c.Has(1)) {
    sequence.length = total;
    return c.SetShape(CollapseAxes(shape, *ResolveAxes({axis}, c.input(0).rank()),
                                   c.op().Flag("keepdims", true)));
  }
  Dims sizes;
  shape[axis] = Dim::Unknown();
  if (c.input(1).rank() == 0) {
    const Dim chunk = c.input(1).Scalar();
    sequence.length = FloorDiv(total + chunk - 1, chunk);
    if (Mod(total, chunk) == 0) shape[axis] = chunk;
    for (int64_t i = 0; sequence.length.upper() <= kMaxItems && sequence.length.is_constant() &&
                        i < sequence.length.offset();
         ++i) {
      sizes.push_back(Min(chunk, total - chunk * i));
    }
  } else if (c.input(1).rank() == 1) {
    sequence.length = c.shape(1)[0];
    if (sequence.length.upper() <= kMaxItems) sizes = c.input(1).Elements().value_or(Dims());
  }
  for (const Dim& size : sizes) {
    shape[axis] = size;
    sequence.shape = sequence.items.empty() ? shape : JoinShapes(sequence.shape, shape);
    sequence.items.push_back(shape);
  }
  return sizes.empty() ? c.SetShape(shape) : OkStatus();
}

Status SequenceAt(RuleContext& c) {
  const Fact& sequence = c.input(0);
  const Dim position = c.input(1).Scalar();
  c.output(0) = Fact::OfTensor(sequence.dtype, sequence.shape);
  if (!position.is_constant() || sequence.items.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const int64_t index,
                   ResolveIndex(position.offset(), std::ssize(sequence.items)));
  return c.SetShape(sequence.items[index]);
}

constexpr Rule kRules[] = {
    {"SequenceAt", 1, SequenceAt, Rule::kNothing},
    {"SplitToSequence", 1, SplitToSequence, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> SequenceRules() { return kRules; }

}  // namespace tenon
