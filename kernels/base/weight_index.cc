#include "kernels/base/weight_index.h"

#include <cstring>
#include <string_view>
#include <vector>

#include "absl/hash/hash.h"

namespace tenon::core {

WeightIndex::Data WeightIndex::Intern(const Data& data, size_t bytes) {
  constexpr size_t kSampleBytes = 128;
  constexpr size_t kMaxCandidates = 16;
  if (bytes < kLeastBytes) return data;
  const std::string_view content(static_cast<const char*>(data.get()), bytes);
  const size_t key =
      absl::HashOf(bytes, content.substr(0, kSampleBytes), content.substr(bytes / 2, kSampleBytes));
  std::vector<Data> candidates;
  {
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
      if (entry->second.bytes == bytes) candidates.push_back(entry->second.data.lock());
      entry = entry->second.data.expired() ? entries_.erase(entry) : std::next(entry);
    }
  }
  for (const Data& earlier : candidates) {
    if (earlier == data || (earlier && std::memcmp(earlier.get(), data.get(), bytes) == 0))
      return earlier;
  }
  const std::scoped_lock lock(mutex_);
  if (candidates.size() < kMaxCandidates) entries_.emplace(key, Entry{data, bytes});
  return data;
}

}  // namespace tenon::core
