#include "runtime/onnxruntime/session.h"

#include <unistd.h>

#include <cerrno>

#include "runtime/onnxruntime/config_entries.h"
#include "runtime/onnxruntime/memory.h"
#include "runtime/onnxruntime/session_options.h"
#include "runtime/onnxruntime/type_info.h"
#include "tenon/model.h"

struct OrtModelMetadata : tenon::Metadata {};

// It only has to exist: sessions of one model share their weights without it.
struct OrtPrepackedWeightsContainer {};

namespace tenon::ort {
namespace {

OrtSession* Load(const OrtEnv& env, const Source& source, const OrtSessionOptions& options) {
  const Result<Session> session = Session::Create(source, Translate(options, env, source));
  if (!session.ok())
    ThrowIfError(session.status(),
                 ReadInterface(source).ok() ? ORT_INVALID_GRAPH : ORT_INVALID_PROTOBUF);
  LogOf(options, env)
      .Write(ORT_LOGGING_LEVEL_INFO,
             std::string("tenon ") + Version() + " loaded the model, in onnxruntime's place");
  auto handle = std::make_unique<OrtSession>();
  handle->runner = {*session, std::make_shared<Profiler>(options.profile_prefix)};
  for (const Port& port : session->inputs())
    (port.has_default ? handle->initializers : handle->inputs).push_back(port);
  handle->outputs = session->outputs();
  return handle.release();
}

OrtSession* LoadFile(const OrtEnv& env, std::string_view path, const OrtSessionOptions* options) {
  const std::string file(path);
  if (access(file.c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
    Fail(ORT_NO_SUCHFILE, "there is no file '", file, "'");
  return Load(env, file, options ? *options : OrtSessionOptions());
}

OrtSession* LoadBytes(const OrtEnv& env, const void* data, size_t size,
                      const OrtSessionOptions* given) {
  const OrtSessionOptions options = given ? *given : OrtSessionOptions();
  const std::span bytes = ArrayOf(static_cast<const char*>(data), size, "the model's bytes");
  return Load(env, Source::Bytes({bytes.data(), size}, DataFolderOf(options.config)), options);
}

const Port& At(const std::vector<Port>& ports, size_t index) {
  Require(index < ports.size(), "the index is ", index, ", and there are ", ports.size());
  return ports[index];
}

void FillWithCpuMemory(const std::vector<Port>& ports, const OrtMemoryInfo** out, size_t count) {
  Require(count == ports.size(), "there is room for ", count, ", and there are ", ports.size());
  std::ranges::fill(ArrayOf(out, count, "results"), &kCpuMemory);
}

void DefineLoading(OrtApi& api) {
  SLOT(CreateSession) = [](const OrtEnv& env, std::string_view path,
                           const OrtSessionOptions* options,
                           OrtSession*& out) { out = LoadFile(env, path, options); };
  SLOT(CreateSessionFromArray) = [](const OrtEnv& env, const void* data, size_t size,
                                    const OrtSessionOptions* options, OrtSession*& out) {
    out = LoadBytes(env, data, size, options);
  };
  api.ReleaseSession = Delete;

  using Container = OrtPrepackedWeightsContainer;
  SLOT(CreatePrepackedWeightsContainer) = [](Container*& out) { out = new Container; };
  api.ReleasePrepackedWeightsContainer = Delete;
  SLOT(CreateSessionWithPrepackedWeightsContainer) =
      [](const OrtEnv& env, std::string_view path, const OrtSessionOptions* options, Container*,
         OrtSession*& out) { out = LoadFile(env, path, options); };
  SLOT(CreateSessionFromArrayWithPrepackedWeightsContainer) =
      [](const OrtEnv& env, const void* data, size_t size, const OrtSessionOptions* options,
         Container*, OrtSession*& out) { out = LoadBytes(env, data, size, options); };
}

// The same three functions describe each list of ports.
template <std::vector<Port> OrtSession::* kPorts>
void DefinePorts(auto count, auto name, auto type) {
  count = [](const OrtSession& session, size_t& out) { out = (session.*kPorts).size(); };
  name = [](const OrtSession& session, size_t index, OrtAllocator& allocator, char*& out) {
    out = CopyString(allocator, At(session.*kPorts, index).name);
  };
  type = [](const OrtSession& session, size_t index, OrtTypeInfo*& out) {
    out = NewTypeInfo(At(session.*kPorts, index).type);
  };
}

template <std::string Metadata::* kField>
void DefineText(auto slot) {
  slot = [](const OrtModelMetadata& metadata, OrtAllocator& allocator, char*& out) {
    out = CopyString(allocator, metadata.*kField);
  };
}

void DefineMetadata(OrtApi& api) {
  SLOT(SessionGetModelMetadata) = [](const OrtSession& session, OrtModelMetadata*& out) {
    out = new OrtModelMetadata{session.runner.session.metadata()};
  };
  api.ReleaseModelMetadata = Delete;

  DefineText<&Metadata::producer_name>(SLOT(ModelMetadataGetProducerName));
  DefineText<&Metadata::domain>(SLOT(ModelMetadataGetDomain));
  DefineText<&Metadata::description>(SLOT(ModelMetadataGetDescription));
  DefineText<&Metadata::graph_name>(SLOT(ModelMetadataGetGraphName));
  DefineText<&Metadata::graph_description>(SLOT(ModelMetadataGetGraphDescription));
  SLOT(ModelMetadataGetVersion) = [](const OrtModelMetadata& metadata, int64_t& out) {
    out = metadata.version;
  };
  SLOT(ModelMetadataLookupCustomMetadataMap) = [](const OrtModelMetadata& metadata,
                                                  OrtAllocator& allocator, std::string_view key,
                                                  char*& out) {
    const auto entry = metadata.properties.find(std::string(key));
    out = entry == metadata.properties.end() ? nullptr : CopyString(allocator, entry->second);
  };
  SLOT(ModelMetadataGetCustomMetadataMapKeys) =
      [](const OrtModelMetadata& metadata, OrtAllocator& allocator, char**& out, int64_t& count) {
        std::vector<std::string_view> keys;
        for (const auto& [key, value] : metadata.properties) keys.push_back(key);
        out = CopyStrings(allocator, keys);
        count = std::ssize(keys);
      };
}

}  // namespace

void DefineSessions(OrtApi& api) {
  DefineLoading(api);
  DefineMetadata(api);

  DefinePorts<&OrtSession::inputs>(SLOT(SessionGetInputCount), SLOT(SessionGetInputName),
                                   SLOT(SessionGetInputTypeInfo));
  DefinePorts<&OrtSession::outputs>(SLOT(SessionGetOutputCount), SLOT(SessionGetOutputName),
                                    SLOT(SessionGetOutputTypeInfo));
  DefinePorts<&OrtSession::initializers>(SLOT(SessionGetOverridableInitializerCount),
                                         SLOT(SessionGetOverridableInitializerName),
                                         SLOT(SessionGetOverridableInitializerTypeInfo));
  SLOT(SessionGetMemoryInfoForInputs) = [](const OrtSession& session, const OrtMemoryInfo** out,
                                           size_t count) {
    FillWithCpuMemory(session.inputs, out, count);
  };
  SLOT(SessionGetMemoryInfoForOutputs) = [](const OrtSession& session, const OrtMemoryInfo** out,
                                            size_t count) {
    FillWithCpuMemory(session.outputs, out, count);
  };

  SLOT(SessionEndProfiling) = [](OrtSession& session, OrtAllocator& allocator, char*& out) {
    out = CopyString(allocator, session.runner.profiler->End());
  };
  SLOT(SessionGetProfilingStartTimeNs) = [](const OrtSession& session, uint64_t& out) {
    out = session.runner.profiler->start().count();
  };
}

}  // namespace tenon::ort
