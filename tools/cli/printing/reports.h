// The library's reports as tables and as JSON, where several commands print them.
#pragma once

#include "tenon/tenon.h"
#include "tools/cli/printing/output.h"

namespace tenon::cli {

// The operators whose counts differ, and the totals.
Rows CompareStats(const ModelStats& before, const ModelStats& after);
// Each one's name and inferred type.
Rows InputRows(const Model& model);
Rows OutputRows(const Model& model);
// The assumed constraints or the required ones, each with where it comes from.
Rows ConstraintRows(const Model& model, bool assumed);
Json SuggestionsToJson(const Model& model);

// Those that are listed, each with why it is not validated.
void PrintRewrites(const PipelineReport& report);
// How many rewrites there were, and how far they were checked.
void PrintChecks(const PipelineReport& report, Check check);
// Adds the violations, the counts and the passes, and if `verbose` the rewrites.
void AddPipelineReport(const PipelineReport& report, bool verbose, Json& object);

// An array of what `convert` makes of each item.
template <class Items, class Convert>
Json ToArray(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace tenon::cli
