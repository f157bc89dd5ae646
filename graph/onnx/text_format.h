// ONNX's text format, .onnxtxt.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "graph/onnx/proto.h"

namespace tenon::core {

bool HasTextExtension(const std::filesystem::path& path);

Status ParseText(std::string_view text, onnx::ModelProto& proto);

// Keeps every bit of every number. The format has no place for the doc strings and metadata of
// graphs, nodes and values, nor for sparse tensors.
StatusOr<std::string> PrintText(onnx::ModelProto proto);

}  // namespace tenon::core
