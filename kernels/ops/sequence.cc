#include "graph/formulas/axes.h"
#include "graph/formulas/slice.h"
#include "kernels/kernel.h"
#include "kernels/parts.h"

namespace tenon {
namespace {

Status SplitToSequence(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& split = c.input(1);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", 0), x.rank()));
  Ints sizes = split.ToInts();
  if (split.rank() == 0) {
    const int64_t chunk = split ? sizes[0] : 1;
    if (chunk < 1) return Invalid("its chunks have length ", chunk);
    sizes.clear();
    for (int64_t left = x.dim(axis); left > 0; left -= chunk) sizes.push_back(Min(left, chunk));
  }
  RETURN_IF_ERROR(CheckParts(sizes, x.dim(axis)));
  const bool keeps_axis = split || c.op().Flag("keepdims", true);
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

Status SequenceAt(KernelContext& c) {
  const std::vector<Tensor>& items = std::get<Sequence>(c.datum(0)).items;
  if (c.input(1).size() != 1) return Invalid("its position is not a scalar");
  ASSIGN_OR_RETURN(const int64_t index, ResolveIndex(c.input(1).ToInts()[0], std::ssize(items)));
  return c.SetOutput(0, items[index]);
}

constexpr Kernel kKernels[] = {
    {"SequenceAt", 1, SequenceAt, Kernel::kRaw},
    {"SplitToSequence", 1, SplitToSequence, Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> SequenceKernels() { return kKernels; }

}  // namespace tenon
