// How the command prints.
#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/reports.h"
#include "transformers/pipeline.h"

namespace tenon::core::cli {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<std::string>>;

// Names come from the model, so control characters in them are printed as escapes.
void PrintLine(std::string_view text);
void PrintWarning(std::string_view text);
// With `json`, standard output gets {"error": text} as well.
void PrintError(std::string_view text, bool json);
void PrintJson(const Json& object);

// In columns, each line after `indent`. A column of numbers is aligned to the right.
void PrintTable(const Rows& rows, std::string_view indent = "");
// A heading and its indented lines, or nothing if there are none.
void PrintSection(std::string_view heading, const Rows& rows);

// Rows of a key and a value.
Json ToObject(const Rows& rows);

// "13.2 MB"
std::string FormatBytes(int64_t bytes);
double MillisecondsSince(std::chrono::steady_clock::time_point start);

void WarnOfViolations(const PipelineReport& report);
// What a numeric check achieved; nothing in any other mode.
void PrintValidation(const PipelineReport& report, CheckMode mode);
// Adds "violations" and "passes", and the counts of a numeric check.
void AddPipelineReport(const PipelineReport& report, CheckMode mode, Json& object);

}  // namespace tenon::core::cli
