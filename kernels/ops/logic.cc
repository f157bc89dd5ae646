#include <cstring>
#include <functional>

#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/elementwise.h"

namespace tenon::core {
namespace {

Status Equal(KernelContext& c) {
  return Combine<With<Numbers, bool, std::string_view>>(c, std::equal_to());
}

// Swapping the operands lets `a < b` and `b > a` share their loops.
template <class Relation>
Status Order(KernelContext& c, const Tensor& a, const Tensor& b) {
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kBool, shape));
  return Dispatch(Numbers(), a.dtype(), [&]<class T>() {
    Zip<T, T, bool>(a, b, y, c.pool(), Relation());
    return OkStatus();
  });
}

Status Less(KernelContext& c) { return Order<std::less<>>(c, c.input(0), c.input(1)); }
Status Greater(KernelContext& c) { return Order<std::less<>>(c, c.input(1), c.input(0)); }
Status LessOrEqual(KernelContext& c) { return Order<std::less_equal<>>(c, c.input(0), c.input(1)); }
Status GreaterOrEqual(KernelContext& c) {
  return Order<std::less_equal<>>(c, c.input(1), c.input(0));
}

Status Xor(KernelContext& c) { return Combine<Types<bool>>(c, std::not_equal_to()); }
Status And(KernelContext& c) { return Combine<Types<bool>>(c, std::logical_and()); }
Status Or(KernelContext& c) { return Combine<Types<bool>>(c, std::logical_or()); }

// y = f(a, b) on the bits of integers, whose sign does not matter.
template <class F>
Status CombineBits(KernelContext& c, F f) {
  const Tensor& a = c.input(0);
  const Tensor& b = c.input(1);
  ASSIGN_OR_RETURN(const Shape shape, BroadcastInputs(c));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, a.dtype(), shape));
  const int bits = BitWidth(a.dtype());
  if (bits == 8) Zip<uint8_t, uint8_t, uint8_t>(a, b, y, c.pool(), f);
  if (bits == 16) Zip<uint16_t, uint16_t, uint16_t>(a, b, y, c.pool(), f);
  if (bits == 32) Zip<uint32_t, uint32_t, uint32_t>(a, b, y, c.pool(), f);
  if (bits == 64) Zip<uint64_t, uint64_t, uint64_t>(a, b, y, c.pool(), f);
  return OkStatus();
}

Status BitwiseAnd(KernelContext& c) { return CombineBits(c, std::bit_and()); }
Status BitwiseOr(KernelContext& c) { return CombineBits(c, std::bit_or()); }
Status BitwiseXor(KernelContext& c) { return CombineBits(c, std::bit_xor()); }

Status BitwiseNot(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  std::transform(x.data(), x.data() + x.byte_size(), y.mutable_data(), std::bit_not());
  return OkStatus();
}

StatusOr<int> ShiftsRight(const Op& op) { return Choice(op, "direction", "", {"LEFT", "RIGHT"}); }

// A negative count reads as a large one, which shifts every bit out.
Status BitShift(KernelContext& c) {
  ASSIGN_OR_RETURN(const int right, ShiftsRight(c.op()));
  const int bits = BitWidth(c.input(0).dtype());
  const uint64_t sign =
      right && IsSignedInteger(c.input(0).dtype()) ? uint64_t{1} << (bits - 1) : 0;
  const uint64_t ones = UINT64_MAX >> (64 - bits);
  return CombineBits(c, [=](uint64_t x, uint64_t by) -> uint64_t {
    const uint64_t fill = (x & sign) != 0 ? ones : 0;
    return by >= 64 ? fill : right ? ((x ^ fill) >> by) ^ fill : x << by;
  });
}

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
    {"And", 1, And},
    Kernel{"BitShift", 1, BitShift}.Checking(CheckAttributes<ShiftsRight>),
    {"BitwiseAnd", 1, BitwiseAnd},
    {"BitwiseNot", 1, BitwiseNot},
    {"BitwiseOr", 1, BitwiseOr},
    {"BitwiseXor", 1, BitwiseXor},
    {"Equal", 1, Equal},
    {"Greater", 1, Greater},
    {"GreaterOrEqual", 1, GreaterOrEqual},
    {"Less", 1, Less},
    {"LessOrEqual", 1, LessOrEqual},
    {"Or", 1, Or},
    {"Where", 1, Where, Kernel::kMoves},
    {"Xor", 1, Xor},
};

}  // namespace

absl::Span<const Kernel> LogicKernels() { return kKernels; }

}  // namespace tenon::core
