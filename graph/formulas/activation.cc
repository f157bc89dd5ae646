#include "graph/formulas/activation.h"

#include <algorithm>

namespace tenon::core {
namespace {

constexpr std::string_view kNames[] = {"",        "Clip",  "LeakyRelu", "HardSigmoid", "HardSwish",
                                       "Sigmoid", "Swish", "Tanh",      "Gelu",        "TanhGelu"};

}  // namespace

StatusOr<Activation> Activation::Of(const Op& op) {
  const std::string_view name = op.String("activation", "");
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) return Unsupported("the activation '", name, "' is not supported");
  return Activation{static_cast<Function>(found - kNames), op.Float("alpha", 0),
                    op.Float("beta", 0)};
}

void Activation::AddTo(Attributes& attributes) const {
  attributes.push_back({"activation", std::string(kNames[function])});
  if (alpha != 0) attributes.push_back({"alpha", alpha});
  if (beta != 0) attributes.push_back({"beta", beta});
}

}  // namespace tenon::core
