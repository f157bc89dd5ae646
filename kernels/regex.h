// Matches a regular expression in time linear in the text. std::regex backtracks, and overflows the
// stack on long texts.
#pragma once

#include <string_view>
#include <vector>

#include "graph/status.h"
#include "kernels/regex_syntax.h"

namespace tenon::core {

class Regex {
 public:
  // `pattern` must outlive the result.
  static StatusOr<Regex> Compile(const Syntax& pattern);

  bool MatchesWhole(std::u32string_view text) const;

 private:
  // Goes on to `next` where its test passes. With no test, it is a fork.
  struct State {
    const Syntax* test;
    int next;
    int other;
  };
  static constexpr int kAccept = -1;

  // The first state of a path through `pattern` that goes on to `next`.
  StatusOr<int> Add(const Syntax& pattern, int next);
  StatusOr<int> AddRepeat(const Syntax& repeat, int next);
  int Push(const State& state);

  std::vector<State> states_;
  int start_ = kAccept;
  int steps_ = 0;
};

}  // namespace tenon::core
