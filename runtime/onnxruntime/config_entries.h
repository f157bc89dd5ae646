// What tenon does with each config entry of a session. It honours a few, accepts those that only
// tune onnxruntime, and refuses the rest.
#pragma once

#include "runtime/onnxruntime/key_value_pairs.h"
#include "tenon/options.h"

namespace tenon::ort {

// Throws if it is refused.
void CheckConfigEntry(std::string_view key, std::string_view value);

void ApplyConfigEntries(const Entries& entries, SessionOptions& options);

// Where a model in memory has its external weights, or else "".
const char* DataFolderOf(const Entries& entries);

}  // namespace tenon::ort
