// What the parts of the native module share.
#pragma once

#include <nanobind/nanobind.h>

#include "runtime/python/interpreter.h"
#include "runtime/python/plain.h"

namespace tenon {

namespace nb = nanobind;

void Raise(const Status& status);

// Calls a function of the C++ API, and gives its value or raises its failure.
template <class Function>
auto WithoutGil(const Function& function) {
  const LibraryCall call;
  auto result = [&] {
    const ReleasedGil released;
    return function();
  }();
  RaiseInterruption();
  if constexpr (std::is_same_v<decltype(result), Status>) {
    Raise(result);
  } else {
    Raise(result.status());
    return *std::move(result);
  }
}

// Each has a file of its name.
void BindGraph(nb::module_& module);
void BindExtension(nb::module_& module, nb::class_<SessionOptions>& options);

}  // namespace tenon
