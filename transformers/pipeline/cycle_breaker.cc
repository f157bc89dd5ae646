#include "transformers/pipeline/cycle_breaker.h"

namespace tenon::core {

void CycleBreaker::NoteCycle(size_t winner, const std::set<size_t>& others) {
  if (on_trial_) {
    opponents_.insert(*on_trial_);
    ReadmitNext();
  } else if (others.empty()) {
    alone_.insert(winner);
    suspects_.clear();
  } else {
    for (const size_t other : others) suspects_.emplace(other, winner);
  }
}

bool CycleBreaker::ReadmitNext() {
  on_trial_.reset();
  if (suspects_.empty()) return false;
  on_trial_ = *suspects_.begin();
  suspects_.erase(suspects_.begin());
  return true;
}

}  // namespace tenon::core
