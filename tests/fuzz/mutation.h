// Changes a model in ways that mostly leave it readable, so that a fuzzer gets past the reader to
// the rules, the transformers and the kernels.
#pragma once

#include <string>
#include <string_view>

namespace tenon::core::test {

// Both take and give serialized models, and give nothing if one cannot be parsed.

// Changes a few dims, elements, types, attributes, operators, opsets or edges.
std::string MutateModel(std::string_view model, unsigned seed);
// Feeds a value of the first model to the second.
std::string JoinModels(std::string_view first, std::string_view second, unsigned seed);

}  // namespace tenon::core::test
