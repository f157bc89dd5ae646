// The syntax of option values. A value that does not parse throws a Failure.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/tenon.h"

namespace tenon::cli {

// NAME:1,3,H,W, split at the last colon.
std::pair<std::string, std::vector<Extent>> ParseInputShape(std::string_view text);
// NAME=8, split at the last equals sign.
std::pair<std::string, int64_t> ParseDim(std::string_view text);
// NAME=FILE, split at the first equals sign.
std::pair<std::string, std::string> ParseInputFile(std::string_view text);
// NAME=VALUE, split in the same way.
std::pair<std::string, std::string> ParseValue(std::string_view text);
// A .npy or .pb file, or else a scalar or a list of texts, which the library converts.
Tensor ReadValue(std::string_view text);

// "--dim batch=SIZE --assume 'seq <= 512'", quoted for a shell.
std::string SpellRemedies(const std::vector<Remedy>& remedies);

}  // namespace tenon::cli
