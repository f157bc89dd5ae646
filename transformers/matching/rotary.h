// The formula of a rotary position embedding that pairs the two halves of the last axis.
//
//   first, second = Split<axis = -1>(x)
//   x * cos + Concat<axis = -1>(-second, first) * sin
#pragma once

#include <optional>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

// The tables are as long as the last axis of `x`, and do not broadcast it.
struct RotaryOperands {
  const Value* x;
  const Value* cos;
  const Value* sin;
};

std::optional<RotaryOperands> MatchRotary(const Node& add, const Rewriter& rewriter);

// Of a Concat or a Split.
bool IsAlongLastAxis(const Node& node, const Rewriter& rewriter);

}  // namespace tenon::core
