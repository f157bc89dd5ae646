#include <nlohmann/json.hpp>

#include "graph/files/file.h"
#include "graph/ir/graph.h"
#include "runtime/api/conversions.h"

namespace tenon {
namespace {

double Microseconds(core::RunOptions::Time from, core::RunOptions::Time to) {
  return std::chrono::duration<double, std::micro>(to - from).count();
}

}  // namespace

Result<std::vector<Profile::Total>> Profile::Totals() const {
  return Guard([&]() -> core::StatusOr<std::vector<Total>> {
    std::map<std::string, Total> by_op;
    for (const auto& [node, start, end, shape] : (impl_ ? *impl_ : Empty<Impl>()).events) {
      const double milliseconds = Microseconds(start, end) / 1000;
      Total& total = by_op[node->op().name()];
      total = {node->op().name(), total.calls + 1, total.milliseconds + milliseconds};
      if (const core::Node* owner = node->graph().owner())
        by_op[owner->op().name()].milliseconds -= milliseconds;
    }
    std::vector<Total> totals;
    for (const auto& [op, total] : by_op) {
      if (total.calls > 0) totals.push_back(total);
    }
    std::ranges::stable_sort(totals, std::greater(), &Total::milliseconds);
    return totals;
  });
}

Status Profile::WriteTrace(const std::filesystem::path& path) const {
  using Json = nlohmann::json;
  return Guard([&] {
    Json trace = Json::array();
    for (const auto& [node, start, end, shape] : (impl_ ? *impl_ : Empty<Impl>()).events) {
      trace.push_back({{"name", node->op().name()},
                       {"ph", "X"},
                       {"pid", 1},
                       {"tid", 1},
                       {"ts", Microseconds(impl_->origin, start)},
                       {"dur", Microseconds(start, end)},
                       {"args", {{"path", core::Path(*node)}, {"shape", core::ToString(shape)}}}});
    }
    return core::WriteFile(
        path, Json({{"traceEvents", trace}}).dump(-1, ' ', false, Json::error_handler_t::replace));
  });
}

}  // namespace tenon
