#include "graph/base/status.h"

#include "absl/strings/str_join.h"

namespace tenon::core {

Status Error(absl::StatusCode code, std::initializer_list<std::string_view> message) {
  return {code, absl::StrJoin(message, "")};
}

}  // namespace tenon::core
