#include <chrono>

#include "absl/strings/str_format.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/data_set.h"
#include "tools/cli/printing/progress.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Rows ProfileRows(const std::vector<Profile::Total>& totals) {
  double all = 0;
  for (const Profile::Total& total : totals) all += total.milliseconds;
  Rows rows = {{"operator", "calls", "ms", "share"}};
  for (const auto& [op, calls, milliseconds] : totals) {
    rows.push_back({op, absl::StrCat(calls), absl::StrFormat("%.3f", milliseconds),
                    absl::StrFormat("%.1f%%", 100 * milliseconds / all)});
  }
  return rows;
}

}  // namespace

void Run(const Arguments& arguments) {
  const auto load_start = Clock::now();
  const Session session =
      Must(Session::Create(arguments.model, SessionOptions(arguments.options).MapWeights(false)));
  const double load_ms = MillisecondsSince(load_start);
  const std::vector<Input> inputs = ReadInputs(arguments, session);

  Profile profile;
  const bool profiles = !arguments.profile_file.empty();
  std::vector<Datum> outputs;
  std::vector<double> run_ms;
  for (int i = 0; i < arguments.repeat; ++i) {
    ShowProgress(absl::StrCat("run ", i + 1, " of ", arguments.repeat));
    const auto start = Clock::now();
    outputs = Must(session.Run(inputs, {}, {}, profiles ? &profile : nullptr));
    run_ms.push_back(MillisecondsSince(start));
  }
  if (!arguments.outputs_folder.empty()) WriteOutputs(outputs, arguments, session);
  if (profiles) Must(profile.WriteTrace(arguments.profile_file));

  Rows rows;
  for (size_t i = 0; i < outputs.size(); ++i)
    rows.push_back({session.outputs()[i].name, ToString(outputs[i])});
  if (arguments.json) {
    Json object = {{"load_ms", load_ms}, {"run_ms", run_ms}, {"outputs", ToObject(rows)}};
    AddPipelineReport(session.report(), arguments.verbose, object);
    const auto total = [](const Profile::Total& t) {
      return Json{{"name", t.op}, {"calls", t.calls}, {"ms", t.milliseconds}};
    };
    if (profiles) object["operators"] = ToArray(Must(profile.Totals()), total);
    return PrintJson(object);
  }
  PrintRewrites(session.report());
  PrintSection("outputs", rows);
  if (profiles) PrintTable(ProfileRows(Must(profile.Totals())));
  PrintChecks(session.report(), arguments.check);
  std::ranges::sort(run_ms);
  PrintLine(absl::StrFormat(
      "loaded in %.1f ms, ran in %.3f ms%s", load_ms, run_ms[run_ms.size() / 2],
      run_ms.size() > 1 ? absl::StrCat(" (the median of ", run_ms.size(), " runs)") : ""));
}

}  // namespace tenon::cli
