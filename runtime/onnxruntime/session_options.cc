#include "runtime/onnxruntime/session_options.h"

#include "runtime/onnxruntime/config_entries.h"
#include "tenon/model.h"

namespace tenon::ort {
namespace {

using Options = OrtSessionOptions;

Level ToLevel(GraphOptimizationLevel level) {
  switch (level) {
    case ORT_DISABLE_ALL:
      return Level::kDisabled;
    case ORT_ENABLE_BASIC:
      return Level::kBasic;
    case ORT_ENABLE_EXTENDED:
      return Level::kExtended;
    case ORT_ENABLE_LAYOUT:
    case ORT_ENABLE_ALL:
      return Level::kAll;
  }
  Fail(ORT_INVALID_ARGUMENT, level, " is not an optimization level");
}

// Programs give several models the same options, so a name that this one lacks is no error. If the
// model cannot be read, the session says why.
void SetDims(const std::map<std::string, int64_t>& dims, const Source& source,
             SessionOptions& options) {
  const Result<Interface> declared = ReadInterface(source);
  for (const Port& input : declared->inputs) {
    if (!input.type.shape) continue;
    for (const Extent& extent : *input.type.shape) {
      if (const auto dim = dims.find(extent.name); dim != dims.end() && !extent.name.empty())
        options.SetDim(dim->first, dim->second);
    }
  }
}

void DefineSettings(OrtApi& api) {
  SLOT(SetSessionGraphOptimizationLevel) = [](Options& options, GraphOptimizationLevel level) {
    options.level = ToLevel(level);
  };
  SLOT(SetIntraOpNumThreads) = [](Options& options, int threads) { options.threads = threads; };
  SLOT(DisablePerSessionThreads) = [](Options& options) { options.uses_threads_of_env = true; };
  SLOT(AddFreeDimensionOverrideByName) = [](Options& options, std::string_view name, int64_t size) {
    Require(size >= 0, "the dim '", name, "' cannot be ", size);
    options.dims[std::string(name)] = size;
  };
  SLOT(SetOptimizedModelFilePath) = [](Options& options, std::string_view path) {
    if (path.ends_with(".ort")) Fail(ORT_NOT_IMPLEMENTED, "tenon cannot write the ORT format");
    options.optimized_model = path;
  };
  SLOT(EnableProfiling) = [](Options& options, std::string_view prefix) {
    options.profile_prefix = prefix;
  };
  SLOT(DisableProfiling) = [](Options& options) { options.profile_prefix.reset(); };
  SLOT(SessionOptionsAppendExecutionProvider) = [](Options&, std::string_view name,
                                                   const char* const*, const char* const*, size_t) {
    if (name != "CPU" && name != kProvider)
      Fail(ORT_NOT_IMPLEMENTED, "tenon runs on the CPU, and has no provider '", name, "'");
  };
}

void DefineLogging(OrtApi& api) {
  SLOT(SetSessionLogId) = [](Options& options, std::string_view id) { options.log_id = id; };
  SLOT(SetSessionLogSeverityLevel) = [](Options& options, int level) {
    options.least_severity = level == -1 ? std::nullopt : std::optional(ToLoggingLevel(level));
  };
  SLOT(SetUserLoggingFunction) = [](Options& options, OrtLoggingFunction function, void* context) {
    options.log_function = function;
    options.log_context = context;
  };
}

void DefineConfigEntries(OrtApi& api) {
  SLOT(AddSessionConfigEntry) = [](Options& options, std::string_view key, std::string_view value) {
    CheckConfigEntry(key, value);
    options.config[std::string(key)] = value;
  };
  SLOT(HasSessionConfigEntry) = [](const Options& options, std::string_view key, int& out) {
    out = options.config.contains(key);
  };
  // With no buffer, it only tells the size.
  SLOT(GetSessionConfigEntry) = [](const Options& options, std::string_view key, char* buffer,
                                   size_t& size) {
    const char* value = Find(options.config, key);
    Require(value, "there is no config entry '", key, "'");
    const size_t room = std::exchange(size, std::string_view(value).size() + 1);
    if (!buffer) return;
    Require(room >= size, "the buffer has ", room, " bytes, and needs ", size);
    std::copy_n(value, size, buffer);
  };
  SLOT(GetSessionOptionsConfigEntries) = [](const Options& options, OrtKeyValuePairs*& out) {
    out = NewKeyValuePairs(options.config);
  };
}

void DefineHints(OrtApi& api) {
  ACCEPT(SetSessionExecutionMode);
  ACCEPT(SetInterOpNumThreads);
  ACCEPT(EnableMemPattern);
  ACCEPT(DisableMemPattern);
  ACCEPT(EnableCpuMemArena);
  ACCEPT(DisableCpuMemArena);
  ACCEPT(SetSessionLogVerbosityLevel);
  ACCEPT(SetDeterministicCompute);             // only a GPU's kernels have the choice
  ACCEPT(SessionOptionsSetEpSelectionPolicy);  // each policy falls back to the CPU
}

}  // namespace

Log LogOf(const Options& options, const OrtEnv& env) {
  Log log = env.log;
  log.least_severity = options.least_severity.value_or(log.least_severity);
  if (!options.log_id.empty()) log.id = options.log_id;
  if (options.log_function) {
    log.function = options.log_function;
    log.context = options.log_context;
  }
  return log;
}

SessionOptions Translate(const Options& options, const OrtEnv& env, const Source& source) {
  SessionOptions result;
  // A negative count also asks for the default.
  const int threads = options.uses_threads_of_env ? env.threading.threads : options.threads;
  result.SetLevel(options.level)
      .SetThreads(std::max(threads, 0))
      .SaveOptimizedModel(options.optimized_model)
      .SetLogger(LogOf(options, env).ToLogger());
  ApplyConfigEntries(options.config, result);
  if (!options.dims.empty()) SetDims(options.dims, source, result);
  ThrowIfError(result.status());
  return result;
}

void DefineSessionOptions(OrtApi& api) {
  SLOT(CreateSessionOptions) = [](Options*& out) { out = new Options; };
  SLOT(CloneSessionOptions) = [](const Options& options, Options*& out) {
    out = new Options(options);
  };
  api.ReleaseSessionOptions = Delete;
  DefineSettings(api);
  DefineLogging(api);
  DefineConfigEntries(api);
  DefineHints(api);
}

}  // namespace tenon::ort
