// Tells large contents apart without keeping them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tenon::core {

using Digest = std::array<uint64_t, 2>;

// It differs from one process to the next, so that no collision can be prepared.
Digest DigestOf(std::string_view bytes);

}  // namespace tenon::core
