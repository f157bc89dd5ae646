// A generator that costs nothing to seed, with distributions that are the same on every platform.
#pragma once

#include <cstdint>

namespace tenon::core {

// SplitMix64. Neighbouring seeds must give unrelated numbers, which rules out a linear generator.
class RandomBits {
 public:
  explicit RandomBits(uint64_t seed) : state_(Mix(seed)) {}

  uint64_t Next() { return Mix(state_ += 0x9E3779B97F4A7C15); }
  // For a `count` that is positive.
  int64_t Below(int64_t count) { return static_cast<int64_t>(Next() % count); }
  // From -1 to 1.
  double Signed() { return static_cast<double>(static_cast<int64_t>(Next())) * 0x1p-63; }

 private:
  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  uint64_t state_;
};

}  // namespace tenon::core
