#include "graph/operators/axes.h"
#include "graph/operators/slice.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/concat_split.h"

namespace tenon::core {
namespace {

Status SplitToSequence(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& split = c.input(1);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  Ints sizes = split.ToInts();
  // As in onnxruntime, an empty list is as good as none, and keepdims holds for a chunk length too.
  const bool in_chunks = split.rank() == 0 || sizes.empty();
  if (in_chunks) {
    const int64_t chunk = sizes.empty() ? 1 : sizes[0];
    if (chunk < 1) return Invalid("its chunks have length ", chunk);
    sizes.clear();
    for (int64_t left = x.dim(axis); left > 0; left -= chunk) sizes.push_back(Min(left, chunk));
  }
  RETURN_IF_ERROR(CheckParts(sizes, x.dim(axis)));
  const bool keeps_axis = !in_chunks || c.op().Flag("keepdims", true) ||
                          (std::ssize(sizes) != x.dim(axis) && x.size() > 0);
  Sequence sequence{x.dtype()};
  int64_t first = 0;
  for (const int64_t size : sizes) {
    ASSIGN_OR_RETURN(sequence.items.emplace_back(), keeps_axis
                                                        ? TakePart(x, axis, first, size, c.pool())
                                                        : TakeItem(x, axis, first, c.pool()));
    first += size;
  }
  return c.SetOutput(0, std::move(sequence));
}

StatusOr<const Sequence*> SequenceInput(const KernelContext& c) {
  if (const auto* sequence = std::get_if<Sequence>(&c.datum(0))) return sequence;
  return Invalid("its input is not a sequence");
}

// onnxruntime reads the first element, whatever the shape.
StatusOr<int64_t> GivenPosition(const KernelContext& c, int i, int64_t fallback) {
  if (!c.input(i)) return fallback;
  if (c.input(i).size() == 0) return Invalid("its position is not a scalar");
  return c.input(i).ToInts()[0];
}

// The item that input `i` names, counting from the back if it is negative. By default, the last.
StatusOr<int64_t> Position(const KernelContext& c, int i, const Sequence& sequence) {
  ASSIGN_OR_RETURN(const int64_t given, GivenPosition(c, i, -1));
  return ResolveIndex(given, std::ssize(sequence.items));
}

Status CheckItem(const Sequence& sequence, const Tensor& item) {
  if (item.dtype() == sequence.dtype) return OkStatus();
  return Invalid("a sequence of ", sequence.dtype, " cannot hold ", ToString(item));
}

Status SequenceEmpty(KernelContext& c) {
  return c.SetOutput(0, Sequence{DTypeFromCode(c.op().Int("dtype", 1))});
}

Status SequenceConstruct(KernelContext& c) {
  Sequence sequence{c.input(0).dtype()};
  for (int i = 0; i < c.num_inputs(); ++i) {
    RETURN_IF_ERROR(CheckItem(sequence, c.input(i)));
    sequence.items.push_back(c.input(i));
  }
  return c.SetOutput(0, std::move(sequence));
}

Status SequenceAt(KernelContext& c) {
  ASSIGN_OR_RETURN(const Sequence* sequence, SequenceInput(c));
  ASSIGN_OR_RETURN(const int64_t index, Position(c, 1, *sequence));
  return c.SetOutput(0, sequence->items[index]);
}

Status SequenceInsert(KernelContext& c) {
  ASSIGN_OR_RETURN(const Sequence* sequence, SequenceInput(c));
  RETURN_IF_ERROR(CheckItem(*sequence, c.input(1)));
  ASSIGN_OR_RETURN(int64_t index, GivenPosition(c, 2, std::ssize(sequence->items)));
  if (index != std::ssize(sequence->items)) {
    ASSIGN_OR_RETURN(index, Position(c, 2, *sequence));
  }
  const Tensor& given = c.input(1);
  ASSIGN_OR_RETURN(Tensor item, given.owns_data() ? given : given.Clone());
  auto longer = std::get<Sequence>(c.TakeFirst());
  longer.items.insert(longer.items.begin() + index, std::move(item));
  return c.SetOutput(0, std::move(longer));
}

Status SequenceErase(KernelContext& c) {
  ASSIGN_OR_RETURN(const Sequence* sequence, SequenceInput(c));
  ASSIGN_OR_RETURN(const int64_t index, Position(c, 1, *sequence));
  auto shorter = std::get<Sequence>(c.TakeFirst());
  shorter.items.erase(shorter.items.begin() + index);
  return c.SetOutput(0, std::move(shorter));
}

Status SequenceLength(KernelContext& c) {
  ASSIGN_OR_RETURN(const Sequence* sequence, SequenceInput(c));
  return c.SetOutput(0, Tensor::Scalar<int64_t>(std::ssize(sequence->items)));
}

Status ConcatFromSequence(KernelContext& c) {
  ASSIGN_OR_RETURN(const Sequence* sequence, SequenceInput(c));
  const std::vector<Tensor>& items = sequence->items;
  if (items.empty()) return Invalid("its sequence is empty");
  if (c.op().Flag("new_axis")) {
    ASSIGN_OR_RETURN(Tensor stack, Stack(items, c.op().Int("axis", 0), c.pool()));
    return c.SetOutput(0, std::move(stack));
  }
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), LeadingPart(items).rank()));
  ASSIGN_OR_RETURN(const Shape shape, JoinedShape(items, axis));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, items[0].dtype(), shape));
  CopyJoined(items, axis, y, c.pool());
  return OkStatus();
}

bool HasElement(const KernelContext& c) {
  return !std::holds_alternative<std::monostate>(c.datum(0));
}

Status Optional(KernelContext& c) {
  if (!HasElement(c) && !c.op().Has("type"))
    return Invalid("it has neither an input nor the attribute 'type'");
  return c.SetOutput(0, c.datum(0));
}

Status OptionalHasElement(KernelContext& c) {
  return c.SetOutput(0, Tensor::Scalar(HasElement(c)));
}

Status OptionalGetElement(KernelContext& c) {
  return HasElement(c) ? c.SetOutput(0, c.datum(0)) : Invalid("its optional is empty");
}

constexpr Kernel kKernels[] = {
    {"ConcatFromSequence", 1, ConcatFromSequence, Kernel::kRaw},
    {"Optional", 1, Optional, Kernel::kRaw},
    {"OptionalGetElement", 1, OptionalGetElement, Kernel::kRaw},
    {"OptionalHasElement", 1, OptionalHasElement, Kernel::kRaw},
    {"SequenceAt", 1, SequenceAt, Kernel::kRaw},
    {"SequenceConstruct", 1, SequenceConstruct, Kernel::kRaw},
    {"SequenceEmpty", 1, SequenceEmpty, Kernel::kRaw},
    Kernel{"SequenceErase", 1, SequenceErase, Kernel::kRaw}.Reusing(0, 0),
    Kernel{"SequenceInsert", 1, SequenceInsert, Kernel::kRaw}.Reusing(0, 0),
    {"SequenceLength", 1, SequenceLength, Kernel::kRaw},
    {"SplitToSequence", 1, SplitToSequence, Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> SequenceKernels() { return kKernels; }

}  // namespace tenon::core
