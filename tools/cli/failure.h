// A command ends at its first failure, which main prints.
#pragma once

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "tenon/status.h"

namespace tenon::cli {

// A name in the message may hold a NUL, which what() would end at.
struct Failure : std::exception {
  template <class... Parts>
  explicit Failure(const Parts&... parts) : message(absl::StrCat(parts...)) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  int exit_status = 1;
};

inline void Must(const Status& status) {
  if (!status.ok()) throw Failure(status.message());
}

template <class T>
T Must(Result<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace tenon::cli
