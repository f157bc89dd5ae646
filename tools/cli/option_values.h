// The syntax of option values.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/status.h"
#include "graph/type.h"

namespace tenon::core::cli {

// NAME:1,3,H,W, split at the last colon.
StatusOr<std::pair<std::string, std::vector<TypeDim>>> ParseInputShape(std::string_view text);
// NAME=8, split at the last equals sign.
StatusOr<std::pair<std::string, int64_t>> ParseDim(std::string_view text);
// NAME=FILE, split at the first equals sign.
StatusOr<std::pair<std::string, std::string>> ParseInputFile(std::string_view text);

}  // namespace tenon::core::cli
