// first, second = Split<axis = -1>(x)
// x * cos + Concat<axis = -1>(-second, first) * sin  ->  tenon.Rotary(x, cos, sin)
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rotary.h"

namespace tenon::core {
namespace {

Outcome Fuse(const Node& add, Rewriter& rewriter) {
  const std::optional<RotaryOperands> rotary = MatchRotary(add, rewriter);
  if (!rotary || !IsLowerableFloat(add, rewriter))
    return Decline("it is not a rotary position embedding of floats");
  return ReplaceAndPrune(add.output(0),
                         rewriter.Make("tenon.Rotary", {rotary->x, rotary->cos, rotary->sin}),
                         rewriter);
}

}  // namespace

Transformer RotaryFusion() {
  return {"Makes one operator of a rotary position embedding that is spelled out", {"Add"}, Fuse};
}

}  // namespace tenon::core
