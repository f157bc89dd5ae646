// Decides when the memory that is kept between runs is given back.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace tenon::core {

// Faulting memory in again is slow, so it is kept for as long as two recent runs have each needed
// half of it. What a single huge input needed goes as soon as its run ends.
class MemoryHistory {
 public:
  // Notes how many bytes a run needed. If it says so, the caller must free all that it keeps.
  bool ShouldFreeAfter(int64_t needed) {
    recent_[runs_++ % recent_.size()] = needed;
    kept_ = std::max(kept_, needed);
    const auto needed_half = [&](int64_t bytes) { return bytes >= kept_ / 2; };
    if (kept_ <= kAlwaysKept || std::ranges::count_if(recent_, needed_half) >= 2) return false;
    kept_ = 0;
    return true;
  }

 private:
  static constexpr int64_t kAlwaysKept = int64_t{32} << 20;

  std::array<int64_t, 8> recent_{};
  uint64_t runs_ = 0;
  int64_t kept_ = 0;
};

}  // namespace tenon::core
