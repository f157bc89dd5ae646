#include "tools/cli/printing/reports.h"

#include "tools/cli/failure.h"

namespace tenon::cli {

Rows CompareStats(const ModelStats& before, const ModelStats& after) {
  std::map<std::string, std::pair<int, int>> counts;
  for (const auto& [op, count] : before.ops) counts[op].first = count;
  for (const auto& [op, count] : after.ops) counts[op].second = count;
  Rows rows = {{"", "before", "after"}};
  for (const auto& [op, count] : counts) {
    if (count.first != count.second)
      rows.push_back({op, absl::StrCat(count.first), absl::StrCat(count.second)});
  }
  rows.push_back({"all nodes", absl::StrCat(before.nodes), absl::StrCat(after.nodes)});
  rows.push_back({"weights", FormatBytes(before.weight_bytes), FormatBytes(after.weight_bytes)});
  return rows;
}

Rows InputRows(const Model& model) {
  Rows rows;
  for (const Port& input : model.inputs())
    rows.push_back({input.name, ToString(Must(model.TypeOf(input.name)))});
  return rows;
}

Rows OutputRows(const Model& model) {
  Rows rows;
  for (const Port& output : model.outputs()) rows.push_back({output.name, ToString(output.type)});
  return rows;
}

Rows ConstraintRows(const Model& model, bool assumed) {
  Rows rows;
  for (const auto& [condition, path, is_assumed] : model.constraints()) {
    if (is_assumed == assumed) rows.push_back({condition, path.empty() ? "" : "for " + path});
  }
  return rows;
}

Json SuggestionsToJson(const Model& model) {
  return ToArray(Must(model.Suggest()),
                 [](const Suggestion& s) { return Json{{"option", s.remedy}, {"path", s.path}}; });
}

void PrintRewrites(const PipelineReport& report) {
  Rows rows;
  for (const auto& [transformer, path, reason] : report.rewrites)
    rows.push_back({transformer, path, reason.empty() ? "" : "not validated: " + reason});
  PrintSection("rewrites", rows);
}

void PrintChecks(const PipelineReport& report, Check check) {
  std::string line = Count(report.validated + report.not_validated, "rewrite");
  if (check == Check::kOff) return PrintLine(line + ", not checked");
  absl::StrAppend(&line, ", each checked for structure, types and shapes",
                  check == Check::kFull ? " and against inference from scratch" : "", ": ",
                  report.violations.empty()
                      ? "no violation"
                      : Count(std::ssize(report.violations), "violation") + " undone");
  PrintLine(line);
  if (check == Check::kShapes) return PrintLine("values: not checked");
  line = absl::StrCat("values: ", report.validated, " validated, ", report.not_validated, " not");
  if (report.not_validated > 0 && report.rewrites.empty()) line += " (-v says why)";
  if (!report.doubted.empty())
    absl::StrAppend(&line, ", ", report.doubted.size(), " undone in doubt");
  if (report.compared) line += "; the whole model gives the same results";
  PrintLine(line);
}

void AddPipelineReport(const PipelineReport& report, bool verbose, Json& object) {
  object["violations"] = ToArray(report.violations, [](const Violation& v) {
    return Json{{"transformer", v.transformer},
                {"invariant", v.invariant},
                {"path", v.path},
                {"was", v.was},
                {"became", v.became},
                {"witness", v.witness},
                {"problem", v.problem}};
  });
  object["validated"] = report.validated;
  object["not_validated"] = report.not_validated;
  object["doubted"] = ToArray(report.doubted, [](const Attempt& a) {
    return Json{{"transformer", a.transformer}, {"path", a.path}, {"reason", a.reason}};
  });
  object["compared"] = report.compared;
  if (verbose) {
    object["rewrites"] = ToArray(report.rewrites, [](const Attempt& a) {
      Json rewrite = {{"transformer", a.transformer}, {"path", a.path}};
      if (!a.reason.empty()) rewrite["not_validated"] = a.reason;
      return rewrite;
    });
  }
  object["passes"] = ToArray(report.passes, [](const PassReport& pass) {
    return Json{{"name", pass.name},
                {"rewrites", pass.rewrites},
                {"nodes_reinferred", pass.nodes_reinferred},
                {"ms", pass.milliseconds}};
  });
}

}  // namespace tenon::cli
