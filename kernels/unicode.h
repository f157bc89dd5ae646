// The code points of UTF-8 text.
#pragma once

#include <string>
#include <string_view>

#include "graph/status.h"

namespace tenon::core {

StatusOr<std::u32string> DecodeUtf8(std::string_view text);
std::string EncodeUtf8(std::u32string_view text);

// By the C.UTF-8 locale. On a system without it, only ASCII letters change.
char32_t ToLower(char32_t point);
char32_t ToUpper(char32_t point);

}  // namespace tenon::core
