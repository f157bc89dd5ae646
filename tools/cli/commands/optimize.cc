#include "absl/strings/str_format.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/printing/progress.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {
namespace {

Json ToJson(const Model& model, const Arguments& arguments) {
  const ModelStats& before = model.stats_before();
  const ModelStats& after = model.stats_after();
  Json object = {{"nodes_before", before.nodes},
                 {"nodes_after", after.nodes},
                 {"ops_before", before.ops},
                 {"ops_after", after.ops},
                 {"weight_bytes_before", before.weight_bytes},
                 {"weight_bytes_after", after.weight_bytes},
                 {"assumptions", model.assumptions()}};
  AddPipelineReport(model.report(), arguments.verbose, object);
  if (arguments.converts_precision) {
    const std::optional<double> error = model.report().precision_error;
    object["precision_error"] = error ? Json(*error) : Json();
    object["kept_in_float"] = ToArray(model.report().kept_in_float, [](const Attempt& a) {
      return Json{{"path", a.path}, {"reason", a.reason}};
    });
  }
  if (!arguments.verbose) return object;
  object["declined"] = ToArray(model.report().declined, [](const Attempt& a) {
    return Json{{"transformer", a.transformer}, {"reason", a.reason}, {"path", a.path}};
  });
  object["suggestions"] = SuggestionsToJson(model);
  return object;
}

void PrintAttempts(const Model& model) {
  PrintRewrites(model.report());
  Rows declined;
  for (const Attempt& a : model.report().declined)
    declined.push_back({a.transformer, a.reason, a.path});
  PrintSection("declined", declined);
  Rows suggestions;
  for (const auto& [remedy, path] : Must(model.Suggest()))
    suggestions.push_back({remedy, "for " + path});
  PrintSection("assumptions that would let more be simplified", suggestions);
}

void PrintPrecision(const PipelineReport& report, bool verbose) {
  constexpr size_t kMaxListed = 12;
  Rows kept;
  for (const Attempt& a : report.kept_in_float) kept.push_back({a.path, a.reason});
  if (!verbose && kept.size() > kMaxListed + 1) {
    kept.resize(kMaxListed);
    kept.push_back(
        {absl::StrCat("and ", report.kept_in_float.size() - kMaxListed, " more (-v lists all)"),
         ""});
  }
  PrintSection("kept in float", kept);
  if (report.precision_error) {
    PrintLine(absl::StrFormat("precision: outputs change by at most %.1e of their largest element",
                              *report.precision_error));
  }
}

}  // namespace

void Optimize(const Arguments& arguments) {
  // It is left to the system, since freeing a large graph piece by piece takes a tenth of the time.
  static Model& model = *new Model;
  model = Must(tenon::Optimize(arguments.model, arguments.options));
  if (arguments.require_static) Must(model.RequireStatic());
  ShowProgress("writing the model");
  if (!arguments.output.empty()) Must(model.Save(arguments.output));

  if (arguments.json) return PrintJson(ToJson(model, arguments));
  if (arguments.verbose) PrintAttempts(model);
  PrintTable(CompareStats(model.stats_before(), model.stats_after()));
  if (arguments.cuts) PrintSection("inputs", InputRows(model));
  PrintChecks(model.report(), arguments.check);
  PrintPrecision(model.report(), arguments.verbose);
  PrintSection("assumes", ConstraintRows(model, /*assumed=*/true));
  if (!arguments.output.empty()) PrintLine("wrote " + arguments.output);
}

}  // namespace tenon::cli
