// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "graph/base/status.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

// Booleans, integers, float16, float, double and complex numbers, in either byte and axis order.
// Strings of fixed length are read too, but not written.
StatusOr<Tensor> ReadNpy(const std::filesystem::path& path);
StatusOr<Tensor> ParseNpy(std::string_view bytes);
bool IsNpy(std::string_view bytes);
Status WriteNpy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace tenon::core
