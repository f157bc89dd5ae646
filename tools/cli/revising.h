// --outputs-only, --cut-at and --opset.
#pragma once

#include "tools/cli/analysis.h"

namespace tenon::core::cli {

// Replaces `analysis` by that of the model which those options ask for, if any is given.
Status ReviseAsAsked(const Arguments& arguments, Analysis& analysis);

}  // namespace tenon::core::cli
