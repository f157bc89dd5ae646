// onnxruntime's options for a session, and what they mean to tenon.
#pragma once

#include <optional>

#include "runtime/onnxruntime/environment.h"
#include "runtime/onnxruntime/key_value_pairs.h"

struct OrtSessionOptions {
  tenon::Level level = tenon::Level::kAll;
  int threads = 0;
  bool uses_threads_of_env = false;
  std::map<std::string, int64_t> dims;
  std::string optimized_model;
  std::optional<std::string> profile_prefix;
  tenon::ort::Entries config;

  // Where these are set, they replace the environment's.
  std::optional<OrtLoggingLevel> least_severity;
  std::string log_id;
  OrtLoggingFunction log_function = nullptr;
  void* log_context = nullptr;
};

namespace tenon::ort {

Log LogOf(const OrtSessionOptions& options, const OrtEnv& env);

// Throws for a setting that tenon cannot honour.
SessionOptions Translate(const OrtSessionOptions& options, const OrtEnv& env, const Source& source);

}  // namespace tenon::ort
