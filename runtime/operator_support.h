// What tenon has for each operator, from the tables that it really uses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::core {

struct OperatorSupport {
  std::string name;
  std::string_view shapes;  // "rule" or "schema"
  std::string_view runs;    // "kernel", "body" or "no"
};

// The standard's operators and the others that tenon knows, by domain and name.
std::vector<OperatorSupport> ListOperators();

}  // namespace tenon::core
