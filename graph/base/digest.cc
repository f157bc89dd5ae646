#include "graph/base/digest.h"

#include <random>

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace tenon::core {

Digest DigestOf(std::string_view bytes) {
  static const uint64_t seed = [] {
    std::random_device random;
    return std::uniform_int_distribution<uint64_t>()(random);
  }();
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.low64, hash.high64};
}

}  // namespace tenon::core
