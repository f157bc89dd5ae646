// Standard operators in terms of older ones, where ONNX has no function for them or its function
// is long or loses accuracy.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// Also RMSNormalization.
StatusOr<ValueList> SpellLayerNormalization(const Draft& d, Builder& b);
StatusOr<ValueList> SpellGroupNormalization(const Draft& d, Builder& b);
StatusOr<ValueList> SpellRotaryEmbedding(const Draft& d, Builder& b);
StatusOr<ValueList> SpellAttention(const Draft& d, Builder& b);
StatusOr<ValueList> SpellTrilu(const Draft& d, Builder& b);

// A step of CrossOpset that takes a QuantizeLinear or a DequantizeLinear one opset down.
StatusOr<ValueList> SimplifyQuantization(Draft& d, Builder& b);

// Steps of CrossOpset for Attention. From opset 24 on, a mask that ends before the keys do hides
// the rest, even if its length is 1.
StatusOr<ValueList> DropAttentionWindows(Draft& d, Builder& b);
StatusOr<ValueList> PadAttentionMask(Draft& d, Builder& b);
StatusOr<ValueList> StretchAttentionMask(Draft& d, Builder& b);

// Either bound may be null.
const Value* Clamp(const Value* x, const Value* low, const Value* high, Builder& b);

// For a draft of the model's opset, which does not take its types. Empty if there is no way.
ValueList WithOtherTypes(const Draft& d, Builder& b);

}  // namespace tenon::core
