// Packs a node's float weights ahead of its first run, so that the originals can be let go.
#pragma once

#include <optional>

#include "kernels/kernel.h"

namespace tenon::core {

inline constexpr int kWeightsInput = 1;

// Equal for nodes that pack `w` alike. Nothing if the kernel may read its elements after packing.
std::optional<Ints> PackingOf(const Op& op, const Tensor& w);

// What the kernel would derive from `w`, which has a packing.
std::shared_ptr<const void> Prepack(const Op& op, const Tensor& w);

}  // namespace tenon::core
