// Checks of a kernel's operands, with messages that name them.
#pragma once

#include <string_view>

#include "kernels/kernel.h"

namespace tenon::core {

inline constexpr int64_t kAnySize = -1;

// Input `i` must be given, and be of this type.
Status CheckType(const KernelContext& c, int i, std::string_view name, DType dtype);

// And of this shape, in which kAnySize matches every size.
Status CheckInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                  const Shape& shape);
Status CheckOptionalInput(const KernelContext& c, int i, std::string_view name, DType dtype,
                          const Shape& shape);

// Refuses what a kernel would otherwise ignore: an input or an output past these counts, or an
// attribute that is not listed.
Status RefuseOthers(const KernelContext& c, int inputs, int outputs,
                    absl::Span<const std::string_view> attributes);

// The place in `choices` of a string attribute. If it is missing, that of `fallback`.
StatusOr<int> Choice(const Op& op, std::string_view name, std::string_view fallback,
                     absl::Span<const std::string_view> choices);

}  // namespace tenon::core
