// How a conversion says that something could not be checked.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"

namespace tenon::core {

using Warn = absl::FunctionRef<void(std::string_view)>;

}  // namespace tenon::core
