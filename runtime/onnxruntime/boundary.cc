#include "runtime/onnxruntime/boundary.h"

#include <cstdlib>
#include <exception>
#include <new>

namespace tenon::ort {
namespace {

OrtStatus out_of_memory{ORT_FAIL, "out of memory", /*is_static=*/true};

}  // namespace

void ThrowIfError(const Status& status, OrtErrorCode if_invalid) {
  switch (status.code()) {
    case StatusCode::kOk:
      return;
    case StatusCode::kInvalid:
      Fail(if_invalid, status.message());
    case StatusCode::kUnsupported:
      Fail(ORT_NOT_IMPLEMENTED, status.message());
    case StatusCode::kInternal:
      Fail(ORT_RUNTIME_EXCEPTION, status.message());
    default:
      Fail(ORT_FAIL, status.message());
  }
}

OrtStatus* NewStatus(OrtErrorCode code, std::initializer_list<std::string_view> parts) noexcept {
  size_t length = 0;
  for (const std::string_view part : parts) length += part.size();
  void* block = std::calloc(sizeof(OrtStatus) + length + 1, 1);
  if (!block) return &out_of_memory;
  char* const message = static_cast<char*>(block) + sizeof(OrtStatus);
  char* end = message;
  for (const std::string_view part : parts) end = std::copy(part.begin(), part.end(), end);
  return new (block) OrtStatus{code, message};
}

OrtStatus* NotImplemented(std::string_view function) noexcept {
  return NewStatus(ORT_NOT_IMPLEMENTED,
                   {function, " is not implemented by tenon, which stands in for onnxruntime"});
}

OrtStatus* CurrentStatus(std::string_view function) noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return NewStatus(failure.code, {function, ": ", failure.message});
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return NewStatus(ORT_RUNTIME_EXCEPTION, {function, ": ", error.what()});
  } catch (...) {
    return NewStatus(ORT_RUNTIME_EXCEPTION, {function, ": a callback threw an exception"});
  }
}

void DefineStatuses(OrtApi& api) {
  api.CreateStatus = [](OrtErrorCode code, const char* message) noexcept {
    return NewStatus(code, {message ? message : ""});
  };
  api.GetErrorCode = [](const OrtStatus* status) noexcept {
    return status ? status->code : ORT_OK;
  };
  api.GetErrorMessage = [](const OrtStatus* status) noexcept {
    return status ? status->message : "";
  };
  api.ReleaseStatus = [](OrtStatus* status) {
    if (status && !status->is_static) std::free(status);
  };
}

}  // namespace tenon::ort
