#include "runtime/operator_support.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace tenon::core::cli {

Status Operators(const Arguments& arguments) {
  Rows rows = {{"operator", "shapes", "runs"}};
  Json list = Json::array();
  for (const auto& [name, shapes, runs] : ListOperators()) {
    rows.push_back({name, std::string(shapes), std::string(runs)});
    list.push_back({{"name", name}, {"shapes", shapes}, {"runs", runs}});
  }
  if (arguments.json) {
    PrintJson({{"operators", list}});
  } else {
    PrintTable(rows);
  }
  return OkStatus();
}

}  // namespace tenon::core::cli
