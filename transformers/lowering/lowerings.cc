#include "transformers/lowering/lowerings.h"

namespace tenon::core {

// Each has a file of its name in this folder.
Transformer AttentionFusion();
Transformer EpilogueFusion();
Transformer IntegerProductLowering();
Transformer LayoutCancelling();
Transformer LayoutPropagation();
Transformer ProductLowering();
Transformer QuantizedExpansion();
Transformer SwishFusion();
Transformer WeightDequantization();

std::vector<Transformer> Lowerings() {
  return {
      // Whole formulas come first, since the others would take pieces out of them.
      AttentionFusion(),
      SwishFusion(),
      QuantizedExpansion(),
      // Before the next two, which would leave the same product to run on floats.
      IntegerProductLowering(),
      WeightDequantization(),
      ProductLowering(),
      LayoutCancelling(),
      LayoutPropagation(),
      EpilogueFusion(),
  };
}

}  // namespace tenon::core
