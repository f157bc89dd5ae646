// The activations that a fused product can apply, and the attributes that name them.
#pragma once

#include <cstdint>

#include "graph/op.h"
#include "graph/status.h"

namespace tenon::core {

struct Activation {
  enum Function : uint8_t {
    kNone,
    kClip,         // from alpha to beta
    kLeakyRelu,    // of slope alpha
    kHardSigmoid,  // alpha * x + beta, from 0 to 1
    kHardSwish,    // x times that
    kSigmoid,
    kSwish,
    kTanh,
    kGelu,
    kTanhGelu,
  };

  // By `activation`, `alpha` and `beta`.
  static StatusOr<Activation> Of(const Op& op);
  void AddTo(Attributes& attributes) const;

  Function function = kNone;
  float alpha = 0;
  float beta = 0;
};

}  // namespace tenon::core
