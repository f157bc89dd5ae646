// What is known of an operator beside its shape rule and its kernel.
#pragma once

#include <optional>

#include "graph/base/status.h"
#include "graph/ir/op.h"

namespace tenon::core {

enum class Trait : uint8_t {
  // Each output element depends only on the inputs' elements at its place, after broadcasting.
  // QuantizeLinear and DequantizeLinear do not count, since they must stay where they are.
  kElementwise,
  kCommutative,
  kRandom,         // two runs on the same inputs may differ
  kProduct,        // each output element is a sum of products
  kComparison,     // its result depends only on how elements are ordered
  kDiscontinuous,  // otherwise jumps at some values of its inputs
  kDataDependent,  // the sizes of its outputs depend on the elements of its data
  kTakesSizes,     // its integer inputs after the first are sizes or axes
  kView,           // its output has its first input's elements, in their order
  kExact,          // it computes floats without rounding them, or rounds as the standard prescribes
  kBuiltIn,        // the loader, the inference engine and the executor handle it themselves
};

bool HasTrait(std::string_view op_name, Trait trait);
inline bool HasTrait(const Op& op, Trait trait) {
  return !op.is_hidden() && HasTrait(op.name(), trait);
}

// The type of a normalization's statistics. Some exporters write 0 for the default.
inline DType StashType(const Op& op) {
  const DType listed = DTypeFromCode(op.Int("stash_type", 0));
  return IsFloat(listed) ? listed : DType::kFloat;
}

// A function of one float, which a product or a recurrent cell applies to its result.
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
    // From here on they are not vectorized, and no fused product has them.
    kAffine,
    kCelu,
    kElu,
    kScaledTanh,
    kSelu,
    kSoftplus,  // alpha * log(1 + exp(beta * x))
    kSoftsign,
    kThresholdedRelu,
  };

  // What an operator with one input computes, if it is an activation.
  static std::optional<Activation> OfOperator(const Op& op);
  // As LSTM and FusedConv name one, in any case. Takes the parameters that it has off the front of
  // the lists, or else their defaults.
  static StatusOr<Activation> Named(std::string_view name, absl::Span<const float>& alphas,
                                    absl::Span<const float>& betas);
  static StatusOr<Activation> OfFusedGemm(const Op& op);
  // The attributes `activation`, `alpha` and `beta` of tenon's own operators. One that has
  // several activations tells them apart by a prefix.
  static StatusOr<Activation> OfAttributes(const Op& op, const std::string& prefix = "");
  void AddTo(Attributes& attributes, const std::string& prefix = "") const;

  bool is_vectorized() const { return function < kAffine; }

  Function function = kNone;
  float alpha = 0;
  float beta = 0;
};

}  // namespace tenon::core
