// Checks of a kernel's operands, with messages that name them.
#pragma once

#include <string_view>

#include "kernels/base/kernel.h"

namespace tenon::core {

inline constexpr int64_t kAnySize = -1;

// Input `i` must be given, and be of this type.
Status CheckType(const KernelContext& c, int i, std::string_view name, DType dtype);

// And of this shape, in which kAnySize matches every size.
Status CheckInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                  const Shape& shape);
Status CheckOptionalInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                          const Shape& shape);

// For an operator with no schema: refuses inputs and outputs past those that the kernel knows.
Status CheckArity(const KernelContext& c, int inputs, int outputs);

Status RefuseDoubles(KernelContext& c);

// A Kernel::check for one that takes only floats, and has no schema or a wider one.
template <int kInputs, int kOutputs = 1>
Status CheckFloatKernel(KernelContext& c) {
  RETURN_IF_ERROR(RefuseDoubles(c));
  return CheckArity(c, kInputs, kOutputs);
}

// A Kernel::check from the function that reads the attributes.
template <auto kRead>
Status CheckAttributes(KernelContext& c) {
  return kRead(c.op()).status();
}

// The same for one that also looks at the inputs' types.
template <auto kRead>
Status CheckOperands(KernelContext& c) {
  return kRead(c).status();
}

// The place in `choices` of a string attribute. If it is missing, that of `fallback`.
StatusOr<int> Choice(const Op& op, std::string_view name, std::string_view fallback,
                     absl::Span<const std::string_view> choices);

}  // namespace tenon::core
