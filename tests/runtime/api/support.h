// What the tests of the public API share. They see nothing of the core.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tenon/tenon.h"

namespace tenon {

inline std::string WithImports(std::string_view graph) {
  return R"(<ir_version: 10, opset_import: ["" : 18, "acme" : 1]>)" + std::string(graph);
}

// A failure ends the test, with its message.
template <class T>
T Take(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

inline Result<Session> Open(std::string_view graph, const SessionOptions& options = {}) {
  return Session::Create(Source::Text(WithImports(graph)), options);
}

inline std::vector<float> Floats(const Datum& datum) {
  const std::span<const float> values = datum.tensor().values<float>();
  return {values.begin(), values.end()};
}

}  // namespace tenon
