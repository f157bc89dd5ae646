#include "tools/cli/option_values.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tools/cli/failure.h"

namespace tenon::cli {
namespace {

using Halves = std::pair<std::string, std::string_view>;

Halves SplitAt(std::string_view text, size_t at, std::string_view form) {
  if (at == std::string_view::npos || at == 0)
    throw Failure("'", text, "' is not of the form ", form);
  return Halves(absl::StripAsciiWhitespace(text.substr(0, at)),
                absl::StripAsciiWhitespace(text.substr(at + 1)));
}

Extent ParseShapeEntry(std::string_view entry) {
  entry = absl::StripAsciiWhitespace(entry);
  if (entry == "?" || entry == "-1") return {};
  if (int64_t size = 0; absl::SimpleAtoi(entry, &size) && size >= 0) return size;
  if (entry.empty() || absl::ascii_isdigit(entry[0]) || entry[0] == '-') {
    throw Failure("'", entry, "' is neither a size nor a name");
  }
  return std::string(entry);
}

bool IsSize(std::string_view entry) {
  int64_t size = 0;
  return absl::SimpleAtoi(entry, &size);
}

// At commas, or else as in "N x 3", "Nx3x224" and "1 3 224". An x or a space could be part of a
// name, so sizes must show that it is not.
std::vector<std::string> SplitShape(const std::string& list) {
  using Entries = std::vector<std::string>;
  if (list.find(',') != std::string::npos) return absl::StrSplit(absl::StripSuffix(list, ","), ',');
  if (Entries by_sign =
          absl::StrSplit(absl::StrReplaceAll(list, {{" x ", ","}, {" X ", ","}}), ',');
      by_sign.size() > 1)
    return by_sign;
  if (Entries by_x = absl::StrSplit(list, absl::ByAnyChar("xX"));
      absl::c_any_of(by_x, IsSize) && !by_x[0].empty())
    return by_x;
  if (Entries words = absl::StrSplit(list, ' ', absl::SkipEmpty()); absl::c_all_of(words, IsSize))
    return words;
  return {list};
}

std::string QuotedForShell(std::string_view text) {
  if (absl::c_all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }))
    return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

}  // namespace

std::pair<std::string, std::vector<Extent>> ParseInputShape(std::string_view text) {
  const Halves halves = SplitAt(text, text.rfind(':'), "NAME:1,3,H,W");
  std::string_view list = halves.second;
  if ((list.starts_with('[') && list.ends_with(']')) ||
      (list.starts_with('(') && list.ends_with(')')))
    list = absl::StripAsciiWhitespace(list.substr(1, list.size() - 2));
  std::vector<Extent> dims;
  for (const std::string& entry : SplitShape(absl::StrReplaceAll(list, {{"\u00d7", " x "}}))) {
    dims.push_back(ParseShapeEntry(entry));
  }
  return std::pair(halves.first, dims);
}

std::pair<std::string, int64_t> ParseDim(std::string_view text) {
  const Halves halves = SplitAt(text, text.rfind('='), "NAME=8");
  int64_t size = 0;
  if (!absl::SimpleAtoi(halves.second, &size) || size < 0)
    throw Failure("'", halves.second, "' is not a size");
  return std::pair(halves.first, size);
}

std::pair<std::string, std::string> ParseInputFile(std::string_view text) {
  const Halves halves = SplitAt(text, text.find('='), "NAME=FILE");
  return std::pair(halves.first, std::string(halves.second));
}

std::pair<std::string, std::string> ParseValue(std::string_view text) {
  const Halves halves = SplitAt(text, text.find('='), "NAME=VALUE");
  return std::pair(halves.first, std::string(halves.second));
}

Tensor ReadValue(std::string_view text) {
  if (text.ends_with(".npy") || text.ends_with(".pb")) return Must(ReadDatum(text)).datum.tensor();
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  std::vector<std::string> entries;
  for (const std::string_view entry : absl::StrSplit(
           is_list ? text.substr(1, text.size() - 2) : text, ',', absl::SkipWhitespace()))
    entries.emplace_back(absl::StripAsciiWhitespace(entry));
  return Tensor::Copy(entries.size() == 1 && !is_list ? Shape() : Shape{std::ssize(entries)},
                      entries);
}

std::string SpellRemedies(const std::vector<Remedy>& remedies) {
  // Indexed by Remedy::Kind.
  constexpr std::string_view kForms[] = {"--assume $0", "--dim $0=SIZE", "--input-shape $0:DIMS",
                                         "--signature $0", "--freeze-initializers"};
  return absl::StrJoin(remedies, " ", [&](std::string* out, const Remedy& remedy) {
    const char* rest = remedy.kind == Remedy::Kind::kAddSignature ? "(INPUTS) -> OUTPUTS" : "";
    *out += absl::StrReplaceAll(kForms[static_cast<int>(remedy.kind)],
                                {{"$0", QuotedForShell(remedy.subject + rest)}});
  });
}

}  // namespace tenon::cli
