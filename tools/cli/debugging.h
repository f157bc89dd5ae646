// The files that help with debugging a transformer.
#pragma once

#include "tools/cli/commands.h"

namespace tenon::core::cli {

// The pipeline's options, with hooks for --repro and --dump-after. A file that cannot be written
// gets a warning.
StatusOr<PipelineOptions> WithDebugging(const Arguments& arguments);

}  // namespace tenon::core::cli
