#include "transformers/passes/passes.h"

#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace tenon::core::cli {

Status Passes(const Arguments& arguments) {
  Rows rows;
  Json list = Json::array();
  for (const auto& [level, transformer] : BuiltinPasses()) {
    const std::string level_name(kLevelNames[static_cast<int>(level)]);
    rows.push_back({transformer.name, level_name, transformer.summary});
    list.push_back(
        {{"name", transformer.name}, {"level", level_name}, {"summary", transformer.summary}});
  }
  if (arguments.json) {
    PrintJson({{"passes", list}});
  } else {
    PrintTable(rows);
  }
  return OkStatus();
}

}  // namespace tenon::core::cli
