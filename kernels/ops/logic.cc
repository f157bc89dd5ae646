#include <cstring>
#include <functional>

#include "kernels/elementwise.h"
#include "kernels/kernel.h"

namespace tenon {
namespace {

Status Equal(KernelContext& c) {
  return Combine<With<Numbers, bool, std::string_view>>(c, std::equal_to());
}
Status Less(KernelContext& c) { return Combine<Numbers>(c, std::less()); }
Status Greater(KernelContext& c) { return Combine<Numbers>(c, std::greater()); }
Status And(KernelContext& c) { return Combine<Types<bool>>(c, std::logical_and()); }
Status Or(KernelContext& c) { return Combine<Types<bool>>(c, std::logical_or()); }

// `kWidth` is that of an element, in bytes.
template <int64_t kWidth>
void Select(KernelContext& c, Tensor& y) {
  const auto strides = [&](int i) { return BroadcastStrides(c.input(i).shape(), y.rank()); };
  const RowWalk walk(y.shape(), {strides(0), strides(1), strides(2), Strides(y.shape())});
  const RowWalk::Offsets steps = walk.steps();
  walk.Run(c.pool(), 2, [&](const RowWalk::Offsets& at, int64_t count) {
    const bool* condition = c.input(0).data<bool>() + at[0];
    const std::byte* yes = c.input(1).data() + at[1] * kWidth;
    const std::byte* no = c.input(2).data() + at[2] * kWidth;
    std::byte* out = y.mutable_data() + at[3] * kWidth;
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(
          out + i * kWidth,
          condition[i * steps[0]] ? yes + i * steps[1] * kWidth : no + i * steps[2] * kWidth,
          kWidth);
    }
  });
}

Status Where(KernelContext& c) {
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, c.input(1).dtype(), shape));
  DispatchWidth(y.dtype(), [&]<int64_t kWidth>() { Select<kWidth>(c, y); });
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"And", 1, And},   {"Equal", 1, Equal}, {"Greater", 1, Greater},
    {"Less", 1, Less}, {"Or", 1, Or},       {"Where", 1, Where, Kernel::kMoves},
};

}  // namespace

absl::Span<const Kernel> LogicKernels() { return kKernels; }

}  // namespace tenon
