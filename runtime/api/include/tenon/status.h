// How the library reports a failure. It catches what callbacks throw, and throws nothing of its own
// but ExpiredHandle.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "tenon/common.h"

namespace tenon {

// Lets the library into its own handles.
struct Access;

// Later releases may add codes.
enum class StatusCode : int32_t {
  kOk = 0,
  kInvalid,      // a model, a file, an input or an argument is at fault
  kUnsupported,  // the request is valid, and tenon cannot carry it out
  kViolation,    // the checker refuted a rewrite, and was asked to fail
  kCancelled,
  kOutOfMemory,
  kInternal,  // a bug in tenon, or in a kernel or rule that it was given
};

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}
  static Status Ok() { return {}; }
  static Status Invalid(std::string message) { return {StatusCode::kInvalid, std::move(message)}; }

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

// A value, or why there is none. After a failure the value is an empty T, which is safe to use.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status failure) : status_(std::move(failure)) {}

  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  T& operator*() & { return value_; }
  const T& operator*() const& { return value_; }
  T operator*() && { return std::move(value_); }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  Status status_;
  T value_{};
};

// A Node, a Value, a Fact or the like was used outside the callback that got it.
struct TENON_API ExpiredHandle : std::logic_error {
  using std::logic_error::logic_error;
};

// Of the library that is loaded, such as "0.1.0".
TENON_API const char* Version();

}  // namespace tenon
