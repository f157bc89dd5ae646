#include "tools/cli/commands/commands.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {

void Passes(const Arguments& arguments) {
  Rows rows;
  Json list = Json::array();
  for (const auto& [name, level, summary] : Must(ListTransformers(arguments.options))) {
    rows.push_back({name, level, summary});
    list.push_back({{"name", name}, {"level", level}, {"summary", summary}});
  }
  arguments.json ? PrintJson({{"passes", list}}) : PrintTable(rows);
}

void Operators(const Arguments& arguments) {
  Rows rows = {{"operator", "shapes", "runs"}};
  Json list = Json::array();
  for (const auto& [name, shapes, runs] : Must(ListOperators(arguments.options))) {
    rows.push_back({name, shapes, runs});
    list.push_back({{"name", name}, {"shapes", shapes}, {"runs", runs}});
  }
  arguments.json ? PrintJson({{"operators", list}}) : PrintTable(rows);
}

}  // namespace tenon::cli
