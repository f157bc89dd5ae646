// The steps of CrossOpset for Resize and Upsample.
#pragma once

#include "transformers/conversion/builder.h"

namespace tenon::core {

// Opset 10.
StatusOr<ValueList> UpsampleToResize(Draft& d, Builder& b);
StatusOr<ValueList> ResizeToUpsample(Draft& d, Builder& b);
// Opset 11.
StatusOr<ValueList> AddResizeModes(Draft& d, Builder& b);
StatusOr<ValueList> DropResizeModes(Draft& d, Builder& b);
// Opset 13.
StatusOr<ValueList> OmitEmptyResizeInputs(Draft& d, Builder& b);
StatusOr<ValueList> FillResizeInputs(Draft& d, Builder& b);
// Opsets 18 and 19.
StatusOr<ValueList> DropResizeAxes(Draft& d, Builder& b);
StatusOr<ValueList> RefuseSymmetricResize(Draft& d, Builder& b);

}  // namespace tenon::core
