// Finds the transformer that keeps undoing the work of one of the application's.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>

namespace tenon::core {

// Others take turns in such a cycle too, cleaning up after the two. So all of them stand down at
// first, and come back one at a time, in the order of the pipeline. One that brings the cycle back
// is an opponent, and stays down. Transformers are known by their places in the pipeline, which
// starts over after each call.
class CycleBreaker {
 public:
  bool IsDown(size_t pass) const { return suspects_.contains(pass) || opponents_.contains(pass); }
  // Whether its rewrites went on with every other in the cycle gone.
  bool CyclesAlone(size_t pass) const { return alone_.contains(pass); }
  // Each with the transformer that it gave way to.
  const std::map<size_t, size_t>& opponents() const { return opponents_; }

  // `winner` is the application's, and `others` took turns with it.
  void NoteCycle(size_t winner, const std::set<size_t>& others);
  // After a run that ended. Gives false if nobody is left to come back.
  bool ReadmitNext();

 private:
  std::map<size_t, size_t> suspects_;
  std::optional<std::pair<size_t, size_t>> on_trial_;
  std::map<size_t, size_t> opponents_;
  std::set<size_t> alone_;
};

}  // namespace tenon::core
