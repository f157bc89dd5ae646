// What the C API's handles hold. It is written over the C++ API alone.
#pragma once

#include <memory>
#include <new>
#include <stop_token>
#include <string>
#include <vector>

#include "tenon/c_api.h"
#include "tenon/tenon.h"

struct TenonError {
  tenon::Status status;
};

struct TenonOptions {
  tenon::SessionOptions options;
  std::string data_folder;
  bool exhausted = false;  // a setter ran out of memory
};

struct TenonRunOptions {
  std::stop_source stop;
  std::vector<tenon::OutputBuffer> buffers;
};

struct TenonTensor {
  tenon::Tensor tensor;
  std::shared_ptr<const TenonTensor> keys;  // of a map
};

struct TenonPort {
  tenon::Port port;
};

struct TenonSession {
  tenon::Session session;
  std::vector<TenonPort> inputs;
  std::vector<TenonPort> outputs;
};

struct TenonModel {
  tenon::Model model;
  std::string bytes;
};

namespace tenon {

// The one error that is never freed.
TenonError* OutOfMemoryError() noexcept;

// The C++ API throws nothing, so all that `function` can throw is that memory ran out.
template <class Function>
TenonError* ReportToC(const Function& function) noexcept {
  try {
    Status status = function();
    return status.ok() ? nullptr : new TenonError{std::move(status)};
  } catch (...) {
    return OutOfMemoryError();
  }
}

// Hands over the Result<Handle> that `make` gives.
template <class Handle, class Make>
TenonError* CreateForC(Handle** out, const Make& make) noexcept {
  return ReportToC([&] {
    if (!out) return Status::Invalid("`out` is null");
    *out = nullptr;
    Result<Handle> made = make();
    if (made.ok()) *out = std::make_unique<Handle>(std::move(*made)).release();
    return made.status();
  });
}

}  // namespace tenon
