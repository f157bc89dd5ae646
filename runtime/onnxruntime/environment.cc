#include "runtime/onnxruntime/environment.h"

#include <cstdio>

#include "runtime/onnxruntime/memory.h"

namespace tenon::ort {
namespace {

OrtEnv* NewEnv(int level, const char* id, OrtLoggingFunction function, void* context,
               const OrtThreadingOptions* threading) {
  return new OrtEnv{{ToLoggingLevel(level), id ? id : "", function, context},
                    threading ? *threading : OrtThreadingOptions()};
}

void DefineThreadingOptions(OrtApi& api) {
  SLOT(CreateThreadingOptions) = [](OrtThreadingOptions*& out) { out = new OrtThreadingOptions; };
  api.ReleaseThreadingOptions = Delete;
  SLOT(SetGlobalIntraOpNumThreads) = [](OrtThreadingOptions& options, int threads) {
    options.threads = threads;
  };
  ACCEPT(SetGlobalInterOpNumThreads);
  ACCEPT(SetGlobalSpinControl);
  ACCEPT(SetGlobalDenormalAsZero);
}

void DefineProviders(OrtApi& api) {
  SLOT(GetAvailableProviders) = [](char**& names, int& count) {
    names = CopyStrings(DefaultAllocator(), {&kProvider, 1});
    count = 1;
  };
  SLOT(ReleaseAvailableProviders) = [](char** names, int count) {
    if (!names) return;
    const Deallocate deallocate(DefaultAllocator());
    for (int i = 0; i < count; ++i) deallocate(names[i]);
    deallocate(static_cast<void*>(names));
  };
}

}  // namespace

void Log::Write(OrtLoggingLevel level, const std::string& message) const {
  if (level < least_severity) return;
  if (function) {
    function(context, level, /*category=*/"tenon", id.c_str(), /*code_location=*/"tenon",
             message.c_str());
  } else {
    std::fprintf(stderr, "%s\n", message.c_str());
  }
}

Logger Log::ToLogger() const {
  if (!function && least_severity <= ORT_LOGGING_LEVEL_WARNING) return {};
  return [log = *this](Severity severity, std::string_view message) {
    log.Write(severity == Severity::kInfo ? ORT_LOGGING_LEVEL_INFO : ORT_LOGGING_LEVEL_WARNING,
              std::string(message));
  };
}

OrtLoggingLevel ToLoggingLevel(int level) {
  Require(level >= ORT_LOGGING_LEVEL_VERBOSE && level <= ORT_LOGGING_LEVEL_FATAL, level,
          " is not a logging level");
  return static_cast<OrtLoggingLevel>(level);
}

void DefineEnvironment(OrtApi& api) {
  SLOT(CreateEnv) = [](OrtLoggingLevel level, const char* id, OrtEnv*& out) {
    out = NewEnv(level, id, nullptr, nullptr, nullptr);
  };
  SLOT(CreateEnvWithCustomLogger) = [](OrtLoggingFunction function, void* context,
                                       OrtLoggingLevel level, const char* id, OrtEnv*& out) {
    out = NewEnv(level, id, function, context, nullptr);
  };
  SLOT(CreateEnvWithGlobalThreadPools) = [](OrtLoggingLevel level, const char* id,
                                            const OrtThreadingOptions& threading, OrtEnv*& out) {
    out = NewEnv(level, id, nullptr, nullptr, &threading);
  };
  SLOT(CreateEnvWithCustomLoggerAndGlobalThreadPools) =
      [](OrtLoggingFunction function, void* context, OrtLoggingLevel level, const char* id,
         const OrtThreadingOptions& threading,
         OrtEnv*& out) { out = NewEnv(level, id, function, context, &threading); };
  // Its config entries are for other providers.
  SLOT(CreateEnvWithOptions) = [](const OrtEnvCreationOptions& options, OrtEnv*& out) {
    out = NewEnv(options.logging_severity_level, options.log_id, options.custom_logging_function,
                 options.custom_logging_param, options.threading_options);
  };
  api.ReleaseEnv = Delete;
  SLOT(UpdateEnvWithCustomLogLevel) = [](OrtEnv& env, OrtLoggingLevel level) {
    env.log.least_severity = ToLoggingLevel(level);
  };

  // tenon has no telemetry, as onnxruntime may be built with none.
  ACCEPT(EnableTelemetryEvents);
  ACCEPT(DisableTelemetryEvents);
  ACCEPT(SetLanguageProjection);

  DefineThreadingOptions(api);
  DefineProviders(api);
}

}  // namespace tenon::ort
