// A map of strings, such as a set of config entries.
#pragma once

#include <map>
#include <vector>

#include "runtime/onnxruntime/boundary.h"

namespace tenon::ort {

using Entries = std::map<std::string, std::string, std::less<>>;

// Null if there is no such key.
const char* Find(const Entries& entries, std::string_view key);

// For the caller to release.
OrtKeyValuePairs* NewKeyValuePairs(const Entries& entries);

}  // namespace tenon::ort
