// How operators have changed from one opset to the next, beyond gaining types and attributes.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// Takes a draft from opset `since` - 1 to `since`, or back. Either it edits the draft, apart from
// its opset, and gives nothing, or it gives the values that other operators compute in its place.
StatusOr<ValueList> CrossOpset(Draft& draft, int since, bool upwards, Builder& b);

}  // namespace tenon::core
