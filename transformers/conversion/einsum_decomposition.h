// Einsum<"bij,bkj->bik">(a, b)  ->  MatMul(a, Transpose(b))
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

StatusOr<ValueList> SpellEinsum(const Draft& d, Builder& b);

}  // namespace tenon::core
