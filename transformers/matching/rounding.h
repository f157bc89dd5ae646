// Whether a rewrite may change the last bit of a float. Regrouping arithmetic does, which is noise
// in most of a network, and flips every pixel of `conv(mask, ones) / 49 == 1`.
#pragma once

#include <string_view>

#include "transformers/rewriting/rewriter.h"

namespace tenon::core {

inline constexpr std::string_view kRoundingMatters =
    "its result may be exact, and reaches a step function, a divisor or a root";

// Whether `value` may be computed exactly, and reaches a function that is not continuous.
bool RoundingMatters(const Value* value, const Rewriter& rewriter);

// Whether the result of a MatMul or a Conv may have rounding errors even where it would be exactly
// 0.
bool ToleratesNoise(const Node& product, const Rewriter& rewriter);

// Whether something that reads `value` may tell 0 from -0, as 1 / x does.
bool SignOfZeroMatters(const Value* value, const Rewriter& rewriter);

// Whether adding it drops digits that count. `(x + c) - c` rounds x to an integer if c is 1.5 *
// 2^23, so such a term stays a sum of its own.
bool IsRoundingAddend(double addend);
// Whether it is a constant that holds such a number.
bool IsRoundingAddend(const Value* addend);

}  // namespace tenon::core
