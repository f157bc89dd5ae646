#include "kernels/regex_syntax.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "kernels/unicode.h"

namespace tenon::core {
namespace {

using Ranges = decltype(CharacterSet::ranges);
using Text = std::u32string_view;

constexpr char32_t kLastPoint = 0x10FFFF;
constexpr int kMaxDepth = 100;
constexpr int kMaxRepeat = 1000;

// The ASCII characters that pass a test, or else all other characters.
Ranges Select(bool (*test)(unsigned char), bool negated) {
  Ranges ranges;
  for (char32_t point = 0; point < 128; ++point) {
    if (test(point) != negated) ranges.emplace_back(point, point);
  }
  if (negated) ranges.emplace_back(128, kLastPoint);
  return ranges;
}

bool IsWord(unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsSpace(unsigned char c) { return absl::ascii_isspace(c) && c != '\v'; }

constexpr std::pair<Text, bool (*)(unsigned char)> kNamedClasses[] = {
    {U"alnum:]", absl::ascii_isalnum},
    {U"alpha:]", absl::ascii_isalpha},
    {U"ascii:]", absl::ascii_isascii},
    {U"blank:]", absl::ascii_isblank},
    {U"cntrl:]", absl::ascii_iscntrl},
    {U"digit:]", absl::ascii_isdigit},
    {U"graph:]", absl::ascii_isgraph},
    {U"lower:]", absl::ascii_islower},
    {U"print:]", absl::ascii_isprint},
    {U"punct:]", absl::ascii_ispunct},
    {U"space:]", absl::ascii_isspace},
    {U"upper:]", absl::ascii_isupper},
    {U"word:]", IsWord},
    {U"xdigit:]", absl::ascii_isxdigit},
};

class Parser {
 public:
  explicit Parser(Text text) : rest_(text) {}

  StatusOr<Syntax> Whole() {
    ASSIGN_OR_RETURN(Syntax pattern, Choice(0));
    if (!rest_.empty()) return Invalid("a ')' closes nothing");
    return pattern;
  }

 private:
  struct Flags {
    bool ignore_case = false;
    bool multiline = false;
    bool dot_takes_newline = false;
  };

  bool Take(Text token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // The next `count` characters, or all that are left.
  Text Next(size_t count) {
    const Text taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Syntax Characters(Ranges ranges, bool negated = false) const {
    return {.kind = Syntax::kCharacter,
            .characters = {std::move(ranges), negated, flags_.ignore_case}};
  }

  StatusOr<Syntax> Choice(int depth) {
    if (depth > kMaxDepth) return Unsupported("its groups are nested too deeply");
    Syntax choice{Syntax::kChoice};
    do {
      std::vector<Syntax>& sequence = choice.parts.emplace_back().parts;
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        ASSIGN_OR_RETURN(Syntax atom, Atom(depth));
        ASSIGN_OR_RETURN(sequence.emplace_back(), Repeated(std::move(atom)));
      }
    } while (Take(U"|"));
    return choice;
  }

  // {n}, {n,} or {n,m}. Any other brace is an ordinary character.
  std::optional<std::pair<int, int>> Counts() {
    const size_t end =
        rest_.starts_with('{') ? rest_.find_first_not_of(U"0123456789,", 1) : Text::npos;
    if (end == Text::npos || rest_[end] != '}') return std::nullopt;
    const std::string inside = EncodeUtf8(rest_.substr(1, end - 1));
    const size_t comma = inside.find(',');
    const std::string second = comma == std::string::npos ? inside : inside.substr(comma + 1);
    std::pair counts(0, Syntax::kUnbounded);
    if (!absl::SimpleAtoi(inside.substr(0, comma), &counts.first) ||
        (!second.empty() && !absl::SimpleAtoi(second, &counts.second))) {
      return std::nullopt;
    }
    Next(end + 1);
    return counts;
  }

  StatusOr<Syntax> Repeated(Syntax atom) {
    const std::optional<std::pair<int, int>> counts = Take(U"*") ? std::pair(0, Syntax::kUnbounded)
                                                      : Take(U"+")
                                                          ? std::pair(1, Syntax::kUnbounded)
                                                      : Take(U"?") ? std::pair(0, 1)
                                                                   : Counts();
    if (!counts) return atom;
    const auto [least, most] = *counts;
    if (std::max(least, most) > kMaxRepeat || (most != Syntax::kUnbounded && most < least)) {
      return Invalid("the counts of a repetition must rise, and be at most ", kMaxRepeat);
    }
    Take(U"?");  // Being lazy does not change whether the whole text matches.
    Syntax repeat{.kind = Syntax::kRepeat, .least = least, .most = most};
    repeat.parts.push_back(std::move(atom));
    return repeat;
  }

  StatusOr<Syntax> Atom(int depth) {
    if (Take(U"(")) return Group(depth + 1);
    if (Take(U"[")) return Class();
    if (Take(U"."))
      return Characters(flags_.dot_takes_newline ? Ranges() : Ranges{{'\n', '\n'}}, true);
    if (Take(U"^")) return Syntax{flags_.multiline ? Syntax::kLineStart : Syntax::kTextStart};
    if (Take(U"$")) return Syntax{flags_.multiline ? Syntax::kLineEnd : Syntax::kTextEnd};
    if (Take(U"\\A")) return Syntax{Syntax::kTextStart};
    if (Take(U"\\z")) return Syntax{Syntax::kTextEnd};
    if (Take(U"\\b")) return Syntax{Syntax::kWordEdge};
    if (Take(U"\\B")) return Syntax{Syntax::kNotWordEdge};
    if (Take(U"*") || Take(U"+") || Take(U"?") || Counts())
      return Invalid("there is nothing to repeat");
    if (std::optional<Ranges> ranges = EscapedClass()) return Characters(*std::move(ranges));
    ASSIGN_OR_RETURN(const char32_t point, Character());
    return Characters({{point, point}});
  }

  StatusOr<Syntax> Group(int depth) {
    const Flags outer = flags_;
    if (rest_.starts_with(U"?<=") || rest_.starts_with(U"?<!"))
      return Invalid("there is no lookbehind");
    if (Take(U"?P<") || Take(U"?<")) {
      Next(rest_.find('>'));
      Take(U">");
    } else if (Take(U"?")) {
      SetFlags(true);
      if (Take(U"-")) SetFlags(false);
      if (Take(U")")) return Syntax();
      if (!Take(U":")) return Invalid("'(?' starts neither flags nor a name");
    }
    ASSIGN_OR_RETURN(Syntax inside, Choice(depth));
    if (!Take(U")")) return Invalid("a '(' is not closed");
    flags_ = outer;
    return inside;
  }

  void SetFlags(bool value) {
    for (const char32_t flag : Next(rest_.find_first_not_of(U"imsU"))) {
      if (flag == 'i') flags_.ignore_case = value;
      if (flag == 'm') flags_.multiline = value;
      if (flag == 's') flags_.dot_takes_newline = value;
    }
  }

  StatusOr<Syntax> Class() {
    const bool negated = Take(U"^");
    Ranges ranges;
    do {
      ASSIGN_OR_RETURN(const Ranges more, ClassItem());
      ranges.insert(ranges.end(), more.begin(), more.end());
    } while (!Take(U"]"));
    return Characters(std::move(ranges), negated);
  }

  StatusOr<Ranges> ClassItem() {
    if (rest_.find(U":]") != Text::npos && Take(U"[:")) {
      const bool negated = Take(U"^");
      for (const auto& [name, test] : kNamedClasses) {
        if (Take(name)) return Select(test, negated);
      }
      return Invalid("'[:' does not start the name of a class");
    }
    if (std::optional<Ranges> ranges = EscapedClass()) return *std::move(ranges);
    ASSIGN_OR_RETURN(const char32_t first, Character());
    if (rest_.starts_with(U"-]") || !Take(U"-")) return Ranges{{first, first}};
    ASSIGN_OR_RETURN(const char32_t last, Character());
    if (last < first) return Invalid("a range of characters runs backwards");
    return Ranges{{first, last}};
  }

  std::optional<Ranges> EscapedClass() {
    const bool negated = rest_.size() > 1 && rest_[1] < 'a';
    if (Take(U"\\d") || Take(U"\\D")) return Select(absl::ascii_isdigit, negated);
    if (Take(U"\\s") || Take(U"\\S")) return Select(IsSpace, negated);
    if (Take(U"\\w") || Take(U"\\W")) return Select(IsWord, negated);
    return std::nullopt;
  }

  StatusOr<char32_t> Character() {
    const bool escaped = Take(U"\\");
    if (rest_.empty()) return Invalid("it ends too early");
    const char32_t point = Next(1)[0];
    if (!escaped || (point < 128 && !absl::ascii_isalnum(point))) return point;
    if (const size_t i = Text(U"afnrtv").find(point); i != Text::npos) return U"\a\f\n\r\t\v"[i];
    if (point != 'x')
      return Unsupported("the escape \\", EncodeUtf8({&point, 1}), " is not supported");
    const bool braced = Take(U"{");
    uint32_t code = 0;
    if (!absl::SimpleHexAtoi(EncodeUtf8(Next(braced ? rest_.find('}') : 2)), &code) ||
        code > kLastPoint || (braced && !Take(U"}"))) {
      return Invalid("\\x is not followed by the code of a character");
    }
    return code;
  }

  Text rest_;
  Flags flags_;
};

}  // namespace

bool CharacterSet::Contains(char32_t point) const {
  const auto listed = [&](char32_t p) {
    return std::ranges::any_of(ranges,
                               [p](auto range) { return range.first <= p && p <= range.second; });
  };
  return negated !=
         (listed(point) || (ignores_case && (listed(ToLower(point)) || listed(ToUpper(point)))));
}

StatusOr<Syntax> ParsePattern(std::string_view text) {
  ASSIGN_OR_RETURN(const std::u32string points, DecodeUtf8(text));
  return Parser(points).Whole();
}

}  // namespace tenon::core
