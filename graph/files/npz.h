// NumPy's .npz files: zip archives of NAME.npy.
#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/base/status.h"
#include "graph/tensor/tensor.h"

namespace tenon::core {

// The arrays whose names are wanted, compressed or not.
StatusOr<std::vector<NamedDatum>> ParseNpz(std::string_view bytes,
                                           absl::FunctionRef<bool(std::string_view)> wanted);

}  // namespace tenon::core
