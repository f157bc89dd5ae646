// A line on standard error that says what a long command is doing. It appears only on a terminal,
// and only once the command has taken a second.
#pragma once

#include <string>

#include "transformers/pipeline.h"

namespace tenon::core::cli {

// `activity` stands until the next call of either.
void ShowProgress(std::string activity);
// Erases the line, to make room for other output.
void HideProgress();

// The same options, which also show the count of rewrites.
PipelineOptions WithProgress(PipelineOptions options);

}  // namespace tenon::core::cli
