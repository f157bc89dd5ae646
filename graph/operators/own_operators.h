// The operators that only tenon's executor has. The transformers of level `all` make them.
//
// - tenon.Linear: X [..., K] times W [K, N], or [N, K] with `transB`.
// - tenon.Conv, tenon.MaxPool, tenon.AveragePool, tenon.GlobalAveragePool and tenon.RoiAlign: the
//   standard operators, with the channels last.
// - tenon.DepthwiseBlock: a depthwise tenon.Conv with its pointwise neighbours.
// - tenon.Activation: an activation of floats on its own.
// - tenon.ChannelsLast: [N, C, spatial...] to [N, spatial..., C]. tenon.ChannelsFirst: the reverse.
// - tenon.Attention: softmax(mask(scale * Q * K') + bias) * V, as [batch, queries, heads, size].
// - tenon.Rotary: X * Cos + Concat(-second half of X, first half of X) * Sin, along the last axis.
#pragma once

#include <cstdint>

namespace tenon::core {

// The inputs of tenon.Linear and tenon.Conv. All but X and W may be omitted:
//
//   sums = (X - XZero) * (W - WZero) + IntegerBias
//   Y = round(activation(sums * Scale + Bias + Residual) * Gate / YScale) + YZero
//
// X and W are both of floats, or both of 8-bit integers. Y has the type of YZero, and without one
// is of floats and is not rounded. Biases are vectors over the last axis of Y, Scale and WZero may
// be, and Residual and Gate have the shape of Y.
//
// With an X of floats, the W of tenon.Linear may be float16. It may also be integers of 8 bits or
// fewer, which stand for DequantizeLinear(W, WScale, WZero): per tensor, per column, or with
// `block_size` per block of a column.
//
// `winograd` allows a tenon.Conv a method whose rounding errors depend on the neighbouring pixels.
struct ProductInput {
  enum : uint8_t {
    kX,
    kW,
    kBias,
    kResidual,
    kScale,
    kXZero,
    kWZero,
    kIntegerBias,
    kYScale,
    kYZero,
    kGate,
    kWScale,
    kCount
  };
};

// The inputs of tenon.DepthwiseBlock, which are floats. It is up to three tenon.Conv in a row, over
// an X of [N, H, W, C]: a 1 x 1 expansion, a depthwise one, and a 1 x 1 projection. The last of
// them adds Residual. All but X and W may be omitted. The attributes are those of the depthwise
// convolution, and the others' activations under these prefixes.
struct DepthwiseBlockInput {
  enum : uint8_t {
    kX,
    kW,
    kBias,
    kExpandW,
    kExpandBias,
    kProjectW,
    kProjectBias,
    kResidual,
    kCount
  };

  static constexpr char kExpand[] = "expand_";
  static constexpr char kProject[] = "project_";
};

// The inputs of tenon.Attention. Q, K and V are [batch, heads, tokens, size], or [batch, tokens,
// heads, size] where the list `tokens_first` has a 1. Consecutive heads of Q share one of K and V.
// Where Mask equals `masked`, the score is `fill`. Mask and Bias broadcast to the scores. With
// `zero_nans`, a weight that is NaN counts as 0.
//
// PastK and PastV, if given, hold the tokens before those of K and V, and outputs 1 and 2 all of
// them. These four are [batch, heads, tokens, size].
struct AttentionInput {
  enum : uint8_t { kQ, kK, kV, kMask, kBias, kPastK, kPastV };
};

}  // namespace tenon::core
