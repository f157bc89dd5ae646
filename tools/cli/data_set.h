// The files that `tenon run` reads and writes.
#pragma once

#include <vector>

#include "tools/cli/commands.h"

namespace tenon::core::cli {

// From --input, or else --inputs, or else --random.
StatusOr<std::vector<NamedDatum>> ReadInputs(const Arguments& arguments, const Session& session);

Status WriteOutputs(const std::vector<NamedDatum>& outputs, const Arguments& arguments,
                    const Session& session);

}  // namespace tenon::core::cli
