// What the sessions of a program share: where they log, and how many threads they may take.
#pragma once

#include "runtime/onnxruntime/boundary.h"
#include "tenon/options.h"

namespace tenon::ort {

// The CPU's, and the only one.
inline constexpr std::string_view kProvider = "CPUExecutionProvider";

struct Log {
  // Drops a message that is less severe than `least_severity`.
  void Write(OrtLoggingLevel level, const std::string& message) const;
  // It is empty where tenon's default does the same.
  Logger ToLogger() const;

  OrtLoggingLevel least_severity = ORT_LOGGING_LEVEL_WARNING;
  std::string id;
  OrtLoggingFunction function = nullptr;  // or else standard error
  void* context = nullptr;
};

// Throws unless it is one.
OrtLoggingLevel ToLoggingLevel(int level);

}  // namespace tenon::ort

struct OrtThreadingOptions {
  int threads = 0;
};

struct OrtEnv {
  tenon::ort::Log log;
  OrtThreadingOptions threading;  // for the sessions with DisablePerSessionThreads
};
