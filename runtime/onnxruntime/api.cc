// The tables of functions, and the symbols through which a program reaches them.
#include <array>

#include "runtime/onnxruntime/boundary.h"
// Written by CMakeLists.txt, from onnxruntime's headers.
#include "onnxruntime_lists.h"

namespace tenon::ort {
namespace {

// A string as a template argument.
template <size_t kSize>
struct Literal {
  constexpr Literal(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize];
};

// Gives a status that names the function, or else nothing, 0 or null. Those that cannot give a
// status take a handle that only a missing function makes, or may give null, as GetTrainingApi may.
template <Literal kName, class Return, class... Arguments>
Return Missing(Arguments...) noexcept {
  if constexpr (std::is_same_v<Return, OrtStatus*>) {
    return NotImplemented(kName.text);
  } else {
    return Return();
  }
}

OrtStatus* NewerThanHeader() noexcept {
  static OrtStatus status{ORT_NOT_IMPLEMENTED,
                          "a function that onnxruntime gained after " TENON_ORT_HEADER_VERSION
                          " is not implemented by tenon, which stands in for it",
                          /*is_static=*/true};
  return &status;
}

// A newer header only appends functions, so a program that was built with it finds the spare ones.
// They take no arguments, which the calling conventions of Linux allow.
template <class Functions>
struct Table {
  constexpr Table() { spare.fill(NewerThanHeader); }

  Functions functions{};
  std::array<OrtStatus* (*)() noexcept, 1024> spare{};
};

// A table in which every function is missing.
template <class Functions>
Table<Functions> EmptyTable();

#define COUNT(name) +1  // NOLINT(bugprone-macro-parentheses)
#define SET_MISSING(name) table.functions.name = Missing<#name>;
#define DEFINE_EMPTY_TABLE(Functions)                                                      \
  template <>                                                                              \
  Table<Functions> EmptyTable() {                                                          \
    static_assert(sizeof(Functions) == (0 FOR_EACH_OF_##Functions(COUNT)) * sizeof(void*), \
                  "the list of " #Functions " is incomplete");                             \
    Table<Functions> table;                                                                \
    FOR_EACH_OF_##Functions(SET_MISSING);                                                  \
    return table;                                                                          \
  }
DEFINE_EMPTY_TABLE(OrtApi)
DEFINE_EMPTY_TABLE(OrtCompileApi)
DEFINE_EMPTY_TABLE(OrtEpApi)
DEFINE_EMPTY_TABLE(OrtInteropApi)
DEFINE_EMPTY_TABLE(OrtModelEditorApi)

// Bindings may read these tables when they start, whether or not they call any of it.
template <class Functions>
const Functions* GetEmptyTable() noexcept {
  static const Table<Functions> table = EmptyTable<Functions>();
  return &table.functions;
}

const char* GetBuildInfo() noexcept {
  return "tenon " TENON_VERSION ", with the C API of onnxruntime " TENON_ORT_HEADER_VERSION;
}

Table<OrtApi> MainTable() {
  Table<OrtApi> table = EmptyTable<OrtApi>();
  OrtApi& api = table.functions;
  api.GetBuildInfoString = GetBuildInfo;
  api.GetCompileApi = GetEmptyTable;
  api.GetEpApi = GetEmptyTable;
  api.GetInteropApi = GetEmptyTable;
  api.GetModelEditorApi = GetEmptyTable;
  DefineStatuses(api);
  DefineMemory(api);
  DefineEnvironment(api);
  DefineKeyValuePairs(api);
  DefineTypeInfo(api);
  DefineValues(api);
  DefineSessionOptions(api);
  DefineSessions(api);
  DefineRuns(api);
  return table;
}

const OrtApi* GetApi(uint32_t version) noexcept {
  static const Table<OrtApi> table = MainTable();
  return version >= 1 && version <= TENON_ORT_NEWEST_API ? &table.functions : nullptr;
}

// Bindings refuse a library that is older than their header, so this is the newest that is served.
const char* GetVersionString() noexcept { return TENON_ORT_NEWEST_VERSION; }

constexpr OrtApiBase kApiBase{GetApi, GetVersionString};

}  // namespace
}  // namespace tenon::ort

// A program asks for a symbol in the version of the release that it was linked with, so EXPORT
// gives `name` every version. Each is an alias of the function whose definition follows.
#define ADD_VERSION(name, version) __asm__(".symver tenon_" #name ", " #name version);
#define EXPORT(Return, name)                 \
  FOR_EACH_SYMBOL_VERSION(ADD_VERSION, name) \
  extern "C" TENON_API Return tenon_##name

EXPORT(const OrtApiBase*, OrtGetApiBase)() noexcept { return &tenon::ort::kApiBase; }

EXPORT(OrtStatus*, OrtSessionOptionsAppendExecutionProvider_CPU)(OrtSessionOptions*, int) noexcept {
  return nullptr;
}

// A program that was linked with a build for GPUs starts, and can fall back to the CPU.
#define EXPORT_MISSING(name)                                   \
  EXPORT(OrtStatus*, name)(OrtSessionOptions*, int) noexcept { \
    return tenon::ort::NotImplemented(#name);                  \
  }
EXPORT_MISSING(OrtSessionOptionsAppendExecutionProvider_CUDA)
EXPORT_MISSING(OrtSessionOptionsAppendExecutionProvider_Tensorrt)
