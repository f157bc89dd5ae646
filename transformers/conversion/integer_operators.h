// com.microsoft's quantized operators, between DequantizeLinear and QuantizeLinear.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// The inputs of QLinearAdd or its like that hold operands, and the output's scale. A scale and a
// zero point follow each operand, and a zero point the output's scale.
struct QuantizedInputs {
  static QuantizedInputs Of(const Op& op, int num_inputs);

  Ints operands;
  int output_scale;
};

// Whether many results may lie just halfway between two steps, where QuantizeLinear would round
// them the other way.
bool MayBreakTiesOtherwise(const Draft& d);

StatusOr<ValueList> SpellQLinear(const Draft& d, Builder& b);

}  // namespace tenon::core
