// Errors are absl::Status values. Context is added to the message on the way out.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace tenon::core {

using absl::OkStatus;
using absl::Status;
using absl::StatusOr;

// The model or its input is at fault.
template <class... Parts>
Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The model is valid, and tenon cannot do what it asks.
template <class... Parts>
Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// Turns the message of a failure into "context: message".
inline Status Within(std::string_view context, const Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace tenon::core

#define TENON_JOIN_TOKENS(a, b) a##b
#define TENON_JOIN(a, b) TENON_JOIN_TOKENS(a, b)

#define RETURN_IF_ERROR(...)                                                   \
  do {                                                                         \
    if (::absl::Status failure = (__VA_ARGS__); !failure.ok()) return failure; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TENON_ASSIGN_OR_RETURN(result, target, ...)    \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...) \
  TENON_ASSIGN_OR_RETURN(TENON_JOIN(result_, __LINE__), target, __VA_ARGS__)
