// Regular expressions in RE2's syntax.
#pragma once

#include <memory>
#include <string_view>

#include "graph/base/status.h"
#include "re2/re2.h"

namespace tenon::core {

// Of the matches that start at one place, `longest` takes the longest instead of the first.
StatusOr<std::unique_ptr<const RE2>> CompileRegex(std::string_view pattern, bool longest);

}  // namespace tenon::core
