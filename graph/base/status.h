// Errors are absl::Status values. Context is added to the message on the way out.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace tenon::core {

using absl::OkStatus;
using absl::Status;
using absl::StatusOr;

// Cold, so that the many paths which end in an error are compiled for size.
[[gnu::cold]] Status Error(absl::StatusCode code, std::initializer_list<std::string_view> message);

// The model or its input is at fault.
template <class... Parts>
Status Invalid(const Parts&... parts) {
  return Error(absl::StatusCode::kInvalidArgument, {absl::AlphaNum(parts).Piece()...});
}

// The model is valid, and tenon cannot do what it asks.
template <class... Parts>
Status Unsupported(const Parts&... parts) {
  return Error(absl::StatusCode::kUnimplemented, {absl::AlphaNum(parts).Piece()...});
}

// Turns the message of a failure into "context: message".
inline Status Within(std::string_view context, const Status& status) {
  return status.ok() ? status : Error(status.code(), {context, ": ", status.message()});
}

template <class T>
StatusOr<T> Within(std::string_view context, StatusOr<T> result) {
  return result.ok() ? std::move(result) : Within(context, result.status());
}

}  // namespace tenon::core
