#include "tools/cli/output.h"

#include <bit>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/cli/progress.h"

namespace tenon::core::cli {
namespace {

// Whether a terminal would act on it: a control character, or one that reorders the text around it.
bool IsControl(char32_t c) {
  return (c < 0x20 && c != '\n') || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

// The character at the start of `text`, and its length. That is 0 if it is not valid UTF-8.
std::pair<char32_t, size_t> Decode(std::string_view text) {
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {lead, 0};
  char32_t c = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return {lead, 0};
    c = c << 6 | (byte & 0x3f);
  }
  return c < kLeast[length] ? std::pair<char32_t, size_t>(lead, 0) : std::pair(c, length);
}

// With escapes in the place of what is not plain text.
std::string Printable(std::string_view text, bool json = false) {
  std::string printable;
  while (!text.empty()) {
    const auto [c, length] = Decode(text);
    if (length > 0 && !IsControl(c)) {
      printable += text.substr(0, length);
    } else if (length > 1 || json) {
      absl::StrAppendFormat(&printable, "\\u%04x", uint32_t{c});
    } else {
      absl::StrAppendFormat(&printable, "\\x%02x", uint32_t{c});
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return printable;
}

}  // namespace

void PrintLine(std::string_view text) {
  HideProgress();
  std::cout << Printable(text) << '\n';
}

void PrintWarning(std::string_view text) {
  HideProgress();
  std::cerr << "warning: " << Printable(text) << '\n';
}

void PrintError(std::string_view text, bool json) {
  HideProgress();
  std::cerr << "error: " << Printable(text) << '\n';
  if (json) PrintJson({{"error", text}});
}

void PrintJson(const Json& object) {
  HideProgress();
  std::cout << Printable(object.dump(2, ' ', false, Json::error_handler_t::replace), /*json=*/true)
            << '\n';
}

void PrintTable(const Rows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  std::vector<bool> numeric;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    numeric.resize(widths.size());
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
      if (i > 0 && !row[i].empty() && absl::ascii_isdigit(row[i][0])) numeric[i] = true;
    }
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      absl::StrAppend(&line, numeric[i] ? padding + row[i] : row[i] + padding, "  ");
    }
    PrintLine(absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(line), {{"\n", "\\n"}}));
  }
}

void PrintSection(std::string_view heading, const Rows& rows) {
  if (rows.empty()) return;
  PrintLine(heading);
  PrintTable(rows, "  ");
}

Json ToObject(const Rows& rows) {
  Json object = Json::object();
  for (const std::vector<std::string>& row : rows) object[row[0]] = row[1];
  return object;
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return absl::StrCat(bytes, " B");
  double size = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGT";
  for (; size >= 1000 && prefix[1] != '\0'; ++prefix) size /= 1000;
  return absl::StrFormat("%.1f %cB", size, *prefix);
}

double MillisecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void WarnOfViolations(const PipelineReport& report) {
  for (const Violation& violation : report.violations) PrintWarning(ToString(violation, true));
}

void PrintValidation(const PipelineReport& report, CheckMode mode) {
  if (mode != CheckMode::kNumeric) return;
  PrintLine(absl::StrCat(Count(report.validated, "rewrite"), " validated by running, ",
                         report.not_validated, " could not be"));
}

void AddPipelineReport(const PipelineReport& report, CheckMode mode, Json& object) {
  // Indexed by Violation::Invariant.
  constexpr std::string_view kInvariants[] = {"structure", "facts", "precision", "conduct",
                                              "values"};
  object["violations"] = Json::array();
  for (const Violation& v : report.violations) {
    object["violations"].push_back({{"transformer", v.transformer},
                                    {"invariant", kInvariants[static_cast<int>(v.invariant)]},
                                    {"path", v.path},
                                    {"was", v.was},
                                    {"became", v.became},
                                    {"witness", v.witness},
                                    {"problem", v.problem}});
  }
  if (mode == CheckMode::kNumeric) {
    object["validated"] = report.validated;
    object["not_validated"] = report.not_validated;
  }
  object["passes"] = Json::array();
  for (const PassReport& pass : report.passes) {
    object["passes"].push_back({{"name", pass.name},
                                {"rewrites", pass.rewrites},
                                {"nodes_reinferred", pass.nodes_reinferred},
                                {"ms", pass.milliseconds}});
  }
}

}  // namespace tenon::core::cli
