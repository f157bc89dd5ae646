// Looks for a model on which a transformer is wrong, starting from one on which it is right.
#pragma once

#include "runtime/testing/transformer_check.h"

namespace tenon::core {

// These are as in <tenon/testing.h>.

struct FaultSearchOptions {
  int variants;
  uint32_t seed = 0;
  std::vector<int> opsets;
};

struct FaultSearchResult {
  int tried = 0;
  int rewritten = 0;
  std::string model;
  std::string report;
};

StatusOr<FaultSearchResult> SearchForFault(const TransformerCheck& check, std::string_view example,
                                           const FaultSearchOptions& options);

}  // namespace tenon::core
