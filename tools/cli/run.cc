#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "tools/cli/data_set.h"
#include "tools/cli/output.h"

namespace tenon::cli {

Status Run(const Arguments& arguments) {
  const auto load_start = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                   Session::Create(arguments.model, arguments.session));
  const double load_ms = MillisecondsSince(load_start);
  WarnOfViolations(session->report());
  ASSIGN_OR_RETURN(const std::vector<NamedDatum> inputs, ReadInputs(arguments, *session));

  std::vector<NamedDatum> outputs;
  std::vector<double> run_ms;
  for (int i = 0; i < arguments.repeat; ++i) {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(outputs, session->Run(inputs));
    run_ms.push_back(MillisecondsSince(start));
  }
  if (!arguments.outputs_folder.empty())
    RETURN_IF_ERROR(WriteOutputs(outputs, arguments, *session));

  Rows rows;
  for (const NamedDatum& output : outputs) rows.push_back({output.name, ToString(output.datum)});
  if (arguments.json) {
    Json object = {{"load_ms", load_ms}, {"run_ms", run_ms}, {"outputs", ToObject(rows)}};
    AddPipelineReport(session->report(), object);
    PrintJson(object);
    return OkStatus();
  }
  PrintSection("outputs", rows);
  absl::c_sort(run_ms);
  PrintLine(absl::StrFormat(
      "loaded in %.1f ms, ran in %.3f ms%s", load_ms, run_ms[run_ms.size() / 2],
      run_ms.size() > 1 ? absl::StrCat(" (the median of ", run_ms.size(), " runs)") : ""));
  return OkStatus();
}

}  // namespace tenon::cli
