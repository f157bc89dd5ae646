// Transformers that put standard operators in the place of onnxruntime's own.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// Those that runtimes know only up to opset 9.
Transformer ExperimentalOperatorExpansion();
// Activations, normalizations, embeddings and fused products.
Transformer FusedOperatorExpansion();
// Rotary embeddings and attention.
Transformer AttentionExpansion();
// Operators on 8-bit integers.
Transformer IntegerOperatorExpansion();
// Weights in blocks. The products must come before the tables, to see which weights they share.
Transformer BlockProductExpansion();
Transformer BlockTableExpansion();

// The first opset in which the node's weights can stay as small as they are.
int LeastOpsetToExpand(const Node& node, const Inference& inference);

}  // namespace tenon::core
