// What a schema would check, for operators that have none.
#pragma once

#include "inference/facts/rule.h"

namespace tenon::core {

// The one float type of these inputs, or kUnknown if none of them has a known type. Fails if a
// required one is omitted.
StatusOr<DType> FloatInputs(const Operands& c, absl::Span<const int> required,
                            absl::Span<const int> optional = {});

// The rule of an operator whose output has the type and the shape of its first input.
Status LikeFloatInput(RuleContext& c);

}  // namespace tenon::core
