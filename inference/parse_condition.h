// Reads the conditions that users write.
#pragma once

#include <string_view>

#include "inference/constraints.h"

namespace tenon {

// Two expressions, written as tenon prints them, around one of == <= >= < >. The result is plain.
StatusOr<Condition> ParseCondition(std::string_view text, const Constraints& constraints);

}  // namespace tenon
