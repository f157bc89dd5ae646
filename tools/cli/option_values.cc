#include "tools/cli/option_values.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace tenon::core::cli {
namespace {

using Halves = std::pair<std::string, std::string_view>;

StatusOr<Halves> SplitAt(std::string_view text, size_t at, std::string_view form) {
  if (at == std::string_view::npos || at == 0)
    return Invalid("'", text, "' is not of the form ", form);
  return Halves(absl::StripAsciiWhitespace(text.substr(0, at)),
                absl::StripAsciiWhitespace(text.substr(at + 1)));
}

StatusOr<TypeDim> ParseShapeEntry(std::string_view entry) {
  entry = absl::StripAsciiWhitespace(entry);
  if (entry == "?" || entry == "-1") return TypeDim();
  if (int64_t size = 0; absl::SimpleAtoi(entry, &size) && size >= 0) return TypeDim{size};
  if (entry.empty() || absl::ascii_isdigit(entry[0]) || entry[0] == '-') {
    return Invalid("'", entry, "' is neither a size nor a name");
  }
  return TypeDim{-1, std::string(entry)};
}

}  // namespace

StatusOr<std::pair<std::string, std::vector<TypeDim>>> ParseInputShape(std::string_view text) {
  ASSIGN_OR_RETURN(Halves halves, SplitAt(text, text.rfind(':'), "NAME:1,3,H,W"));
  std::string_view list = halves.second;
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  std::vector<TypeDim> dims;
  if (list.empty()) return std::pair(halves.first, dims);
  // As in 1x3x224x224. With names in it, an x could be part of one.
  const bool by_x = list.find_first_not_of("0123456789x ") == std::string_view::npos &&
                    absl::ascii_isdigit(list[0]);
  for (const std::string_view entry : absl::StrSplit(list, by_x ? 'x' : ',')) {
    ASSIGN_OR_RETURN(dims.emplace_back(), ParseShapeEntry(entry));
  }
  return std::pair(halves.first, dims);
}

StatusOr<std::pair<std::string, int64_t>> ParseDim(std::string_view text) {
  ASSIGN_OR_RETURN(const Halves halves, SplitAt(text, text.rfind('='), "NAME=8"));
  int64_t size = 0;
  if (!absl::SimpleAtoi(halves.second, &size) || size < 0)
    return Invalid("'", halves.second, "' is not a size");
  return std::pair(halves.first, size);
}

StatusOr<std::pair<std::string, std::string>> ParseInputFile(std::string_view text) {
  ASSIGN_OR_RETURN(const Halves halves, SplitAt(text, text.find('='), "NAME=FILE"));
  return std::pair(halves.first, std::string(halves.second));
}

}  // namespace tenon::core::cli
