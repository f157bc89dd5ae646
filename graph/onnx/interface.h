// Reads what a model declares of its inputs and outputs, and nothing else of it.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "graph/base/status.h"
#include "graph/ir/graph.h"

namespace tenon::core {

struct Interface {
  std::vector<Declaration> inputs;
  std::vector<bool> has_default;  // by input
  std::vector<Declaration> outputs;
};

// These fail only for what is no model, in any of ONNX's formats.
StatusOr<Interface> ReadInterface(const std::filesystem::path& path);
StatusOr<Interface> ParseInterface(std::string_view bytes_or_text);

}  // namespace tenon::core
