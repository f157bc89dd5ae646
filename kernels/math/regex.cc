#include "kernels/math/regex.h"

namespace tenon::core {
namespace {

// Only releases of RE2 since 2023 take (?<name>...) for (?P<name>...).
std::string WithOldGroupNames(std::string_view pattern) {
  // A quotation, an escape, a class, the start of a group, or any other byte.
  static const RE2& token = *new RE2(
      R"((?s)(\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\(\?<\w|.))", RE2::Latin1);
  std::string respelled;
  re2::StringPiece rest(pattern.data(), pattern.size());
  for (std::string part; RE2::Consume(&rest, token, &part);)
    respelled += part.starts_with("(?<") ? part.insert(2, "P") : part;
  return respelled;
}

}  // namespace

StatusOr<std::unique_ptr<const RE2>> CompileRegex(std::string_view pattern, bool longest) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(longest);
  auto regex = std::make_unique<const RE2>(WithOldGroupNames(pattern), options);
  if (!regex->ok()) return Invalid("the pattern '", pattern, "': ", regex->error());
  return regex;
}

}  // namespace tenon::core
