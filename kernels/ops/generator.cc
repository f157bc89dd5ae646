#include <cmath>

#include "kernels/dispatch.h"
#include "kernels/kernel.h"
#include "kernels/strided.h"

namespace tenon {
namespace {

Status ConstantOfShape(KernelContext& c) {
  const auto* given = c.op().Find<Tensor>("value");
  const Tensor value = given ? *given : Tensor::Scalar(0.0F);
  if (value.size() != 1) return Invalid("its value is ", ToString(value), ", not one element");
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, value.dtype(), c.input(0).ToInts()));
  if (const int bits = BitWidth(y.dtype()); bits < 8) {
    const int element = *value.data<uint8_t>() & ((1 << bits) - 1);
    std::fill_n(y.mutable_data<uint8_t>(), y.byte_size(), element * (bits == 4 ? 0x11 : 0x55));
  } else {
    CopyBroadcast(value.Reshaped({}), y, c.pool());
  }
  return OkStatus();
}

template <class T>
double RangeLength(T start, T limit, T delta) {
  if constexpr (std::is_integral_v<T>) {
    const __int128 span = (static_cast<__int128>(limit) - start) * (delta > 0 ? 1 : -1);
    const __int128 step = delta > 0 ? delta : -static_cast<__int128>(delta);
    const __int128 length = (span + step - 1) / step;
    return static_cast<double>(length);
  } else {
    return std::ceil(static_cast<double>(limit - start) / delta);
  }
}

Status Range(KernelContext& c) {
  for (int i = 0; i < 3; ++i) {
    if (c.input(i).size() != 1) return Invalid("its input ", i, " is not a scalar");
  }
  return Dispatch(Signed(), c.input(0).dtype(), [&]<class T>() -> Status {
    const T start = *c.input(0).data<T>();
    const T delta = *c.input(2).data<T>();
    if (delta == 0) return Invalid("its delta is 0");
    const double length = std::max(RangeLength(start, *c.input(1).data<T>(), delta), 0.0);
    if (!(length < 0x1p52)) return Invalid("the range has too many elements");
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, kDTypeOf<T>, {static_cast<int64_t>(length)}));
    for (int64_t i = 0; i < y.size(); ++i)
      y.mutable_data<T>()[i] = start + static_cast<T>(i) * delta;
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"ConstantOfShape", 1, ConstantOfShape, Kernel::kRaw},
    {"Range", 1, Range},
};

}  // namespace

absl::Span<const Kernel> GeneratorKernels() { return kKernels; }

}  // namespace tenon
