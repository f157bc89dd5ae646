#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "tools/cli/analysis.h"
#include "tools/cli/data_set.h"
#include "tools/cli/debugging.h"
#include "tools/cli/output.h"
#include "tools/cli/profile.h"
#include "tools/cli/progress.h"

namespace tenon::core::cli {

Status Run(const Arguments& arguments) {
  SessionOptions settings = arguments.session;
  ASSIGN_OR_RETURN(settings.pipeline, WithDebugging(arguments));
  ShowProgress("loading the model");
  const auto load_start = std::chrono::steady_clock::now();
  const StatusOr<std::unique_ptr<Session>> created = Session::Create(arguments.model, settings);
  if (!created.ok()) return BlameOverrides(created.status(), arguments);
  const Session* session = created->get();
  const double load_ms = MillisecondsSince(load_start);
  WarnOfViolations(session->report());
  ASSIGN_OR_RETURN(const std::vector<NamedDatum> inputs, ReadInputs(arguments, *session));

  Profile profile;
  RunOptions options;
  if (!arguments.profile_file.empty()) options.on_node = std::ref(profile);
  std::vector<NamedDatum> outputs;
  std::vector<double> run_ms;
  for (int i = 0; i < arguments.repeat; ++i) {
    ShowProgress(absl::StrCat("run ", i + 1, " of ", arguments.repeat));
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(outputs, session->Run(inputs, options));
    run_ms.push_back(MillisecondsSince(start));
  }
  if (!arguments.outputs_folder.empty())
    RETURN_IF_ERROR(WriteOutputs(outputs, arguments, *session));

  if (options.on_node) RETURN_IF_ERROR(profile.WriteTrace(arguments.profile_file));

  Rows rows;
  for (const NamedDatum& output : outputs) rows.push_back({output.name, ToString(output.datum)});
  if (arguments.json) {
    Json object = {{"load_ms", load_ms}, {"run_ms", run_ms}, {"outputs", ToObject(rows)}};
    AddPipelineReport(session->report(), settings.pipeline.check, object);
    if (options.on_node) object["operators"] = profile.ToJson();
    PrintJson(object);
    return OkStatus();
  }
  PrintSection("outputs", rows);
  if (options.on_node) PrintTable(profile.Summary());
  PrintValidation(session->report(), settings.pipeline.check);
  absl::c_sort(run_ms);
  PrintLine(absl::StrFormat(
      "loaded in %.1f ms, ran in %.3f ms%s", load_ms, run_ms[run_ms.size() / 2],
      run_ms.size() > 1 ? absl::StrCat(" (the median of ", run_ms.size(), " runs)") : ""));
  return OkStatus();
}

}  // namespace tenon::core::cli
