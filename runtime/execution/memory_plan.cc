#include "runtime/execution/memory_plan.h"

#include <numeric>
#include <queue>

#include "absl/container/flat_hash_map.h"
#include "graph/operators/size.h"
#include "kernels/base/scratch.h"

namespace tenon::core {
namespace {

constexpr int64_t kAlignment = 64;
// Larger tensors are not worth keeping between runs, and may belong to a branch that is not taken.
constexpr int64_t kMaxPlannedBytes = int64_t{1} << 31;
// Only the buffers that were freed last are considered: they are the ones still in the cache.
constexpr size_t kCandidates = 32;

// Stands in for the real size when buffers are matched.
int64_t TypicalBytes(const Dim& bytes) {
  const auto typical = [](const Symbol& s) {
    return std::clamp<int64_t>(CeilDiv(int64_t{100}, s.scale), s.lower, s.upper) * s.scale;
  };
  return std::clamp<int64_t>(Evaluate(bytes, typical).value_or(0), 1, kNoUpperBound / 4);
}

}  // namespace

MemoryPlan::MemoryPlan(const std::vector<Lifetime>& lifetimes) {
  absl::flat_hash_map<Dim, int> size_index;
  std::vector<int64_t> typical_sizes;
  std::vector<int64_t> capacities;
  std::vector<int> free;
  // The last step and the buffer of each live tensor.
  std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> live;
  for (const Lifetime& lifetime : lifetimes) {
    for (; !live.empty() && live.top().first < lifetime.first; live.pop())
      free.push_back(live.top().second);
    const auto [entry, is_new] = size_index.emplace(lifetime.bytes, sizes_.size());
    if (is_new) {
      sizes_.push_back(lifetime.bytes);
      typical_sizes.push_back(TypicalBytes(lifetime.bytes));
    }
    const int64_t needed = typical_sizes[entry->second];
    const auto misfit = [&](int buffer) {
      return static_cast<double>(Max(capacities[buffer], needed)) /
             static_cast<double>(Min(capacities[buffer], needed));
    };
    const auto end = free.rbegin() + static_cast<int>(std::min(free.size(), kCandidates));
    const auto best =
        std::min_element(free.rbegin(), end, [&](int a, int b) { return misfit(a) < misfit(b); });
    int buffer = num_buffers_;
    // A small tensor in a large buffer would make the next large one take a new buffer.
    if (best != end && capacities[*best] <= 4 * needed) {
      buffer = *best;
      free.erase(std::next(best).base());
    } else {
      capacities.resize(++num_buffers_);
    }
    capacities[buffer] = Max(capacities[buffer], needed);
    placements_.push_back({lifetime.slot, entry->second, buffer});
    live.emplace(lifetime.last, buffer);
  }
}

int64_t MemoryPlan::Lay(SymbolValues value_of, Tensor& arena,
                        std::vector<Reservation>& reservations) const {
  const Scratch<int64_t> bytes(std::ssize(sizes_));
  for (int i = 0; i < sizes_.size(); ++i) {
    const int64_t value = Evaluate(sizes_[i], value_of).value_or(-1);
    bytes[i] = value >= 0 && value <= kMaxPlannedBytes ? value : -1;
  }
  // Each buffer's size, shifted by one, and then summed up into offsets.
  const Scratch<int64_t> table(num_buffers_ + 1, 0);
  const absl::Span<int64_t> offsets = table.span();
  for (const auto& [slot, size, buffer] : placements_) {
    offsets[buffer + 1] = Max(offsets[buffer + 1], CeilDiv(bytes[size], kAlignment) * kAlignment);
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  if (!arena || arena.size() < offsets.back()) {
    arena = Tensor();
    arena = Tensor::Allocate(DType::kUint8, {offsets.back()}).value_or(Tensor());
  }
  for (const auto& [slot, size, buffer] : placements_) {
    reservations[slot] =
        arena ? Reservation{arena.mutable_data() + offsets[buffer], bytes[size]} : Reservation();
  }
  return offsets.back();
}

}  // namespace tenon::core
