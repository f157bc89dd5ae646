// Where onnxruntime's C API meets C++. Inside the library a failure is an exception, and SLOT
// turns it into a status.
#pragma once

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tenon/status.h"

struct OrtStatus {
  OrtErrorCode code;
  const char* message;
  bool is_static = false;  // then ReleaseStatus leaves it alone
};

namespace tenon::ort {

struct Failure {
  OrtErrorCode code;
  std::string message;
};

// Throws a Failure whose message is the parts, which are strings and integers.
template <class... Parts>
[[noreturn]] void Fail(OrtErrorCode code, const Parts&... parts) {
  std::string message;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> || std::is_enum_v<Part>) {
      message += std::to_string(part);
    } else {
      message += part;
    }
  };
  (append(parts), ...);
  throw Failure{code, std::move(message)};
}

template <class... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) Fail(ORT_INVALID_ARGUMENT, parts...);
}

// Throws unless `status` is ok. `if_invalid` stands for kInvalid, which has several counterparts.
void ThrowIfError(const Status& status, OrtErrorCode if_invalid = ORT_INVALID_ARGUMENT);

template <class T>
T Take(Result<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

// An array of the caller's, which may be null only if it is empty.
template <class T>
std::span<T> ArrayOf(T* data, size_t size, std::string_view what) {
  Require(data || size == 0, "the array of ", what, " is null");
  return {data, size};
}

// Its message is the parts, joined.
OrtStatus* NewStatus(OrtErrorCode code, std::initializer_list<std::string_view> parts) noexcept;

// For a function of the API that tenon lacks.
OrtStatus* NotImplemented(std::string_view function) noexcept;

// Describes the exception that is being handled.
OrtStatus* CurrentStatus(std::string_view function) noexcept;

// A pointer must not be null if the parameter is something else, such as a reference or a
// string_view.
template <class Parameter, class Argument>
Parameter Pass(Argument argument, size_t position) {
  if constexpr (std::is_pointer_v<Argument> && !std::is_pointer_v<Parameter>)
    Require(argument != nullptr, "argument ", position, " is null");
  if constexpr (std::is_reference_v<Parameter>) {
    return *argument;
  } else {
    return argument;
  }
}

// See SLOT.
template <class... Arguments>
class Slot {
 public:
  Slot(OrtStatus* (*&function)(Arguments...) noexcept, const char* name)
      : function_(function), name_(name) {}

  template <class Body>
  void operator=(Body) {
    Set(&Body::operator(), std::index_sequence_for<Arguments...>());
  }

 private:
  template <class Body, class... Parameters, size_t... kIndices>
  void Set(void (Body::*)(Parameters...) const, std::index_sequence<kIndices...>) {
    // A C function can capture nothing. Each lambda has its own type, and so its own variable.
    static const char* const name = name_;
    function_ = [](Arguments... arguments) noexcept -> OrtStatus* {
      try {
        Body()(Pass<Parameters>(arguments, kIndices + 1)...);
        return nullptr;
      } catch (...) {
        return CurrentStatus(name);
      }
    };
  }

  OrtStatus* (*&function_)(Arguments...) noexcept;
  const char* name_;
};

// A function of `api` that returns a status. It is assigned a lambda that returns nothing and may
// throw, and that takes as a reference or a string_view each pointer which must not be null:
//
//   SLOT(IsTensor) = [](const OrtValue& value, int& out) { out = value.tensor != nullptr; };
#define SLOT(name) Slot(api.name, #name)

// For a function with no effect, such as one that tunes a mechanism which tenon does not have.
#define ACCEPT(name) (api.name = [](auto...) noexcept -> OrtStatus* { return nullptr; })

template <class Handle>
void Delete(Handle* handle) noexcept {
  delete handle;
}

// Each sets the functions of the table that its file has.
void DefineStatuses(OrtApi& api);
void DefineMemory(OrtApi& api);
void DefineEnvironment(OrtApi& api);
void DefineKeyValuePairs(OrtApi& api);
void DefineTypeInfo(OrtApi& api);
void DefineValues(OrtApi& api);
void DefineSessionOptions(OrtApi& api);
void DefineSessions(OrtApi& api);
void DefineRuns(OrtApi& api);

}  // namespace tenon::ort
