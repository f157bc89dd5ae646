// Helps with misspelt names.
#pragma once

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "graph/status.h"

namespace tenon {

// "there is no input 'imge'; did you mean 'image'?"
Status NoSuchName(std::string_view what, std::string_view name,
                  absl::Span<const std::string> known);

}  // namespace tenon
