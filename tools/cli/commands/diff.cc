#include "tools/cli/commands/commands.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {
namespace {

Failure NothingCompared(std::string_view reason) {
  Failure failure("the models could not be compared by running: ", reason);
  failure.exit_status = 3;
  return failure;
}

}  // namespace

void Diff(const Arguments& arguments) {
  const Difference diff = Must(
      tenon::Diff(arguments.model, arguments.other_model, arguments.options, arguments.tolerance));
  if (!arguments.json) {
    PrintTable(CompareStats(diff.before, diff.after));
    Rows rows;
    for (const auto& [what, before, after] : diff.changes) rows.push_back({what, before, after});
    PrintSection("types and shapes that changed", rows);
  }
  if (!diff.not_compared.empty()) throw NothingCompared(diff.not_compared);
  if (!diff.mismatch.empty()) throw Failure("the models disagree: ", diff.mismatch);
  if (!arguments.json) {
    return PrintLine(absl::StrCat("the outputs agree within ", arguments.tolerance, " on ",
                                  Count(std::ssize(diff.agreed_on), "input")));
  }
  const Json changes = ToArray(diff.changes, [](const Difference::Change& c) {
    return Json{{"what", c.what}, {"before", c.before}, {"after", c.after}};
  });
  PrintJson({{"ops_before", diff.before.ops},
             {"ops_after", diff.after.ops},
             {"changes", changes},
             {"agreed_on", diff.agreed_on}});
}

}  // namespace tenon::cli
