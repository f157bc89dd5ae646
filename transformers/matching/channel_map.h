// Nodes that scale and shift each channel, which is axis 1, by constants.
#pragma once

#include <optional>
#include <vector>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

// y = x * scale + shift
struct ChannelMap {
  const Value* x;
  std::vector<double> scale;
  std::vector<double> shift;
};

// For a BatchNormalization that does not train, a Neg, or an Add, Sub, Mul or Div with a constant,
// of float16, float or double.
std::optional<ChannelMap> AsChannelMap(const Node& node, const Rewriter& rewriter);

// The element of a constant of floats that each channel meets when it is broadcast to a
// tensor of this rank. Nothing if it varies along another axis, or would enlarge the tensor.
std::optional<std::vector<double>> PerChannel(const Value* constant, int rank, int64_t channels,
                                              const Rewriter& rewriter);

}  // namespace tenon::core
