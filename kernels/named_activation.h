// An activation function that an attribute names, as in LSTM and FusedConv.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "graph/op.h"
#include "graph/status.h"

namespace tenon::core {

class NamedActivation {
 public:
  using Function = void (*)(float* x, int64_t count, float alpha, float beta);

  // The case of `name` does not matter. Takes the parameters that it has off the front of the
  // lists, or else their defaults.
  static StatusOr<NamedActivation> Take(std::string_view name, absl::Span<const float>& alphas,
                                        absl::Span<const float>& betas);
  // By `activation` and `activation_params`. With neither, the identity.
  static StatusOr<NamedActivation> OfFusedConv(const Op& op);

  // In place.
  void Apply(float* x, int64_t count) const {
    if (function_ != nullptr) function_(x, count, alpha_, beta_);
  }

 private:
  Function function_ = nullptr;
  float alpha_ = 0;
  float beta_ = 0;
};

}  // namespace tenon::core
