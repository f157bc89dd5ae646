// Regular expressions in RE2's syntax, but for Unicode properties (\p), \C and \Q.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "graph/status.h"

namespace tenon::core {

struct CharacterSet {
  bool Contains(char32_t point) const;

  std::vector<std::pair<char32_t, char32_t>> ranges;  // both ends included
  bool negated = false;
  bool ignores_case = false;
};

struct Syntax {
  enum Kind : uint8_t {
    kSequence,
    kChoice,
    kRepeat,
    kCharacter,
    // These match a position.
    kTextStart,
    kTextEnd,
    kLineStart,
    kLineEnd,
    kWordEdge,
    kNotWordEdge,
  };
  static constexpr int kUnbounded = -1;

  Kind kind = kSequence;
  std::vector<Syntax> parts;
  CharacterSet characters;
  int least = 0;  // of a repeat
  int most = kUnbounded;
};

StatusOr<Syntax> ParsePattern(std::string_view text);

}  // namespace tenon::core
