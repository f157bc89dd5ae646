#include "kernels/base/input_checks.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"

namespace tenon::core {

Status CheckType(const KernelContext& c, int i, std::string_view name, DType dtype) {
  const Tensor& input = c.input(i);
  if (!input) return Invalid("its input '", name, "' is missing");
  if (input.dtype() == dtype) return OkStatus();
  if (input.dtype() == DType::kDouble && dtype == DType::kFloat)
    return Unsupported("its kernel does not take double");
  return Invalid("its input '", name, "' is ", input.dtype(), ", and must be ", dtype);
}

Status CheckInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                  const Shape& shape) {
  RETURN_IF_ERROR(CheckType(c, i, name, dtype));
  const auto matches = [](int64_t wanted, int64_t size) {
    return wanted == kAnySize || wanted == size;
  };
  if (std::ranges::equal(shape, c.input(i).shape(), matches)) return OkStatus();
  const auto spell = [](std::string* out, int64_t size) {
    *out += size == kAnySize ? "?" : absl::StrCat(size);
  };
  return Invalid("its input '", name, "' is ", ToString(c.input(i).shape()), ", and must be [",
                 absl::StrJoin(shape, ", ", spell), "]");
}

Status CheckOptionalInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                          const Shape& shape) {
  return c.input(i) ? CheckInput(c, i, name, dtype, shape) : OkStatus();
}

Status CheckArity(const KernelContext& c, int inputs, int outputs) {
  for (int i = inputs; i < c.num_inputs(); ++i) {
    if (c.input(i)) return Unsupported("its input ", i, " is not supported");
  }
  if (c.num_outputs() > outputs) return Unsupported("its output ", outputs, " is not supported");
  return OkStatus();
}

Status RefuseDoubles(KernelContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (c.input(i).dtype() == DType::kDouble) return Unsupported("its kernel does not take double");
  }
  return OkStatus();
}

StatusOr<int> Choice(const Op& op, std::string_view name, std::string_view fallback,
                     absl::Span<const std::string_view> choices) {
  const std::string_view given = op.String(name, fallback);
  const auto found = absl::c_find(choices, given);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  return Invalid(name, " is '", given, "', and must be one of ", absl::StrJoin(choices, ", "));
}

}  // namespace tenon::core
