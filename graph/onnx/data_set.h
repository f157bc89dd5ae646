// The .pb files of ONNX's test data sets.
#pragma once

#include <filesystem>

#include "graph/tensor/tensor.h"
#include "graph/tensor/type.h"

namespace tenon::core {

// The bytes do not say whether they are a tensor, a sequence, a map or an optional, so `type` does.
StatusOr<NamedDatum> ReadDatum(const std::filesystem::path& path, const Type& type);
StatusOr<NamedDatum> ParseDatum(std::string_view bytes, const Type& type);
Status WriteDatum(const NamedDatum& datum, const Type& type, const std::filesystem::path& path);

}  // namespace tenon::core
