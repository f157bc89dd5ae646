#include "tools/cli/profile.h"

#include "absl/strings/str_format.h"
#include "graph/file.h"

namespace tenon::core::cli {
namespace {

double Microseconds(RunOptions::Time from, RunOptions::Time to) {
  return std::chrono::duration<double, std::micro>(to - from).count();
}

}  // namespace

Status Profile::WriteTrace(const std::string& path) const {
  Json trace = Json::array();
  for (const auto& [node, start, end] : events_) {
    trace.push_back({{"name", node->op().name()},
                     {"ph", "X"},
                     {"pid", 1},
                     {"tid", 1},
                     {"ts", Microseconds(origin_, start)},
                     {"dur", Microseconds(start, end)},
                     {"args", {{"path", Path(*node)}}}});
  }
  return WriteFile(
      path, Json({{"traceEvents", trace}}).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::vector<Profile::Total> Profile::Totals() const {
  std::map<std::string, Total> by_op;
  for (const auto& [node, start, end] : events_) {
    const double milliseconds = Microseconds(start, end) / 1000;
    Total& total = by_op[node->op().name()];
    total = {node->op().name(), total.calls + 1, total.milliseconds + milliseconds};
    if (const Node* owner = node->graph().owner())
      by_op[owner->op().name()].milliseconds -= milliseconds;
  }
  std::vector<Total> totals;
  for (const auto& [op, total] : by_op) totals.push_back(total);
  std::ranges::stable_sort(totals, std::greater(), &Total::milliseconds);
  return totals;
}

Rows Profile::Summary() const {
  const std::vector<Total> totals = Totals();
  double all = 0;
  for (const Total& total : totals) all += total.milliseconds;
  Rows rows = {{"operator", "calls", "ms", "share"}};
  for (const auto& [op, calls, milliseconds] : totals) {
    rows.push_back({op, absl::StrCat(calls), absl::StrFormat("%.3f", milliseconds),
                    absl::StrFormat("%.1f%%", 100 * milliseconds / all)});
  }
  return rows;
}

Json Profile::ToJson() const {
  Json list = Json::array();
  for (const auto& [op, calls, milliseconds] : Totals())
    list.push_back({{"name", op}, {"calls", calls}, {"ms", milliseconds}});
  return list;
}

}  // namespace tenon::core::cli
