// Shared libraries that add transformers and operators.
#pragma once

#include "runtime/api/conversions.h"

namespace tenon {

// Loads the library, which stays loaded, and calls its TENON_PLUGIN.
core::Status RunPlugin(const std::filesystem::path& path, SessionOptions& options);

}  // namespace tenon
