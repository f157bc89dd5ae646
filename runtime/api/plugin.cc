#include "runtime/api/plugin.h"

#include <dlfcn.h>

namespace tenon {

core::Status RunPlugin(const std::filesystem::path& path, SessionOptions& options) {
  const std::string where = absl::StrCat("the plugin ", path.string());
  if (path.extension() == ".py")
    return core::Unsupported(where,
                             " needs Python; the package tenon-onnx and its command load it");
  // A bare name would be looked for among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (!library) return core::Invalid(where, " cannot be loaded: ", dlerror());
  const auto add = reinterpret_cast<void (*)(SessionOptions&)>(dlsym(library, "tenon_plugin"));
  if (!add) return core::Invalid(where, " does not define TENON_PLUGIN");
  try {
    add(options);
  } catch (...) {
    return core::Invalid(where, ": ", CurrentException().message());
  }
  return core::OkStatus();
}

}  // namespace tenon
