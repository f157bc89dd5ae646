// Lets sessions that were optimized apart hold equal weights once.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>

#include "graph/base/fork.h"

namespace tenon::core {

// It keeps no weights alive, and is thread-safe.
class WeightIndex {
 public:
  using Data = std::shared_ptr<const void>;

  // Smaller weights cost little to keep twice.
  static constexpr size_t kLeastBytes = 4096;

  // Earlier data with the same bytes, or else `data`, which must then never change.
  Data Intern(const Data& data, size_t bytes);

 private:
  struct Entry {
    std::weak_ptr<const void> data;
    size_t bytes;
  };

  ForkSafeMutex mutex_;
  // By a hash of a few of their bytes, so that a model's only session reads next to none.
  std::unordered_multimap<size_t, Entry> entries_;
};

}  // namespace tenon::core
