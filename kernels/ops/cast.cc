#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/base/tiny_types.h"

namespace tenon::core {
namespace {

StatusOr<TinyRounding> RoundingOf(const Op& op) {
  const bool saturate = op.Flag("saturate", true);
  const std::string_view mode = op.String("round_mode", "up");
  if (mode == "up") return TinyRounding{saturate, TinyRounding::kUp};
  if (mode == "down") return TinyRounding{saturate, TinyRounding::kDown};
  if (mode == "nearest") return TinyRounding{saturate, TinyRounding::kNearest};
  return Invalid("its round_mode is '", mode, "', and must be up, down or nearest");
}

Status CastTo(KernelContext& c, DType dtype) {
  const Tensor& x = c.input(0);
  if (dtype == DType::kString) {
    ASSIGN_OR_RETURN(Tensor texts, Convert(x, dtype));
    return c.SetOutput(0, std::move(texts));
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, x.shape()));
  if (!IsTiny(dtype) || dtype == x.dtype()) return ConvertInto(x, y);
  ASSIGN_OR_RETURN(const TinyRounding rounding, RoundingOf(c.op()));
  return EncodeTiny(x, rounding, y);
}

Status Cast(KernelContext& c) { return CastTo(c, DTypeFromCode(c.op().Int("to", 0))); }
Status CastLike(KernelContext& c) { return CastTo(c, c.input(1).dtype()); }

Status BitCast(KernelContext& c) {
  const Tensor& x = c.input(0);
  const DType dtype = DTypeFromCode(c.op().Int("to", 0));
  if (dtype == DType::kString || BitWidth(dtype) != BitWidth(x.dtype())) {
    return Invalid("the bits of ", x.dtype(), " cannot be read as ", dtype);
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, x.shape()));
  // A bool may hold only 0 or 1.
  if (dtype == DType::kBool) return ConvertInto({DType::kUint8, x.shape(), x.data(), nullptr}, y);
  std::copy_n(x.data(), x.byte_size(), y.mutable_data());
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"BitCast", 1, BitCast, Kernel::kRaw},
    Kernel{"Cast", 1, Cast, Kernel::kRaw}.Checking(CheckAttributes<RoundingOf>),
    Kernel{"CastLike", 1, CastLike, Kernel::kRaw}.Checking(CheckAttributes<RoundingOf>),
};

}  // namespace

absl::Span<const Kernel> CastKernels() { return kKernels; }

}  // namespace tenon::core
