#include "kernels/regex.h"

#include "absl/strings/ascii.h"

namespace tenon::core {
namespace {

// Nested repetitions multiply.
constexpr int kMaxSteps = 1'000'000;

bool HoldsAt(Syntax::Kind kind, std::u32string_view text, size_t at) {
  const auto is_word = [&](size_t i) {
    return i < text.size() && text[i] < 128 && (absl::ascii_isalnum(text[i]) || text[i] == '_');
  };
  switch (kind) {
    case Syntax::kTextStart:
      return at == 0;
    case Syntax::kTextEnd:
      return at == text.size();
    case Syntax::kLineStart:
      return at == 0 || text[at - 1] == '\n';
    case Syntax::kLineEnd:
      return at == text.size() || text[at] == '\n';
    default:
      return ((at > 0 && is_word(at - 1)) != is_word(at)) == (kind == Syntax::kWordEdge);
  }
}

}  // namespace

StatusOr<Regex> Regex::Compile(const Syntax& pattern) {
  Regex regex;
  ASSIGN_OR_RETURN(regex.start_, regex.Add(pattern, kAccept));
  return regex;
}

int Regex::Push(const State& state) {
  states_.push_back(state);
  return static_cast<int>(states_.size()) - 1;
}

StatusOr<int> Regex::Add(const Syntax& pattern, int next) {
  if (++steps_ > kMaxSteps) return Unsupported("the pattern is too large");
  if (pattern.kind == Syntax::kRepeat) return AddRepeat(pattern, next);
  if (pattern.kind != Syntax::kSequence && pattern.kind != Syntax::kChoice)
    return Push({&pattern, next, next});
  const bool in_turn = pattern.kind == Syntax::kSequence;
  int start = next;
  for (auto part = pattern.parts.rbegin(); part != pattern.parts.rend(); ++part) {
    ASSIGN_OR_RETURN(const int first, Add(*part, in_turn ? start : next));
    start = in_turn || part == pattern.parts.rbegin() ? first : Push({nullptr, first, start});
  }
  return start;
}

StatusOr<int> Regex::AddRepeat(const Syntax& repeat, int next) {
  int start = next;
  if (repeat.most == Syntax::kUnbounded) {
    start = Push({nullptr, next, next});
    ASSIGN_OR_RETURN(const int again, Add(repeat.parts[0], start));
    states_[start].other = again;
  }
  for (int i = std::max(repeat.least, repeat.most); i > 0; --i) {
    ASSIGN_OR_RETURN(start, Add(repeat.parts[0], start));
    if (i > repeat.least) start = Push({nullptr, start, next});
  }
  return start;
}

// Follows every path at once, and visits a state at most once for each position.
bool Regex::MatchesWhole(std::u32string_view text) const {
  std::vector<size_t> visited_at(states_.size(), SIZE_MAX);
  std::vector<int> here = {start_};
  std::vector<int> after;
  for (size_t at = 0; !here.empty(); ++at, std::swap(here, after)) {
    while (!here.empty()) {
      const int index = here.back();
      here.pop_back();
      if (index == kAccept && at == text.size()) return true;
      if (index == kAccept || std::exchange(visited_at[index], at) == at) continue;
      const auto& [test, next, other] = states_[index];
      if (!test) {
        here.insert(here.end(), {next, other});
      } else if (test->kind != Syntax::kCharacter) {
        if (HoldsAt(test->kind, text, at)) here.push_back(next);
      } else if (at < text.size() && test->characters.Contains(text[at])) {
        after.push_back(next);
      }
    }
  }
  return false;
}

}  // namespace tenon::core
