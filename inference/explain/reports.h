// The explanations and warnings that users read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inference/explain/root_causes.h"

namespace tenon::core {

// "1 node", "2 nodes"
std::string Count(int64_t count, std::string_view noun);

// "41 tensors have an unknown dim, from 1 cause:", the causes, and the assumptions that would help.
std::string DescribeModel(const Inference& inference, const RootCauses& causes,
                          const RemedyFormat& format);
// Where each of its dims comes from, and why it is not exact.
std::string DescribeTensor(const Value& value, const Inference& inference, const RootCauses& causes,
                           const RemedyFormat& format);

// Fails, with all that stands in the way, unless every dim of every tensor is a number.
Status RequireStatic(const Inference& inference, const RemedyFormat& format);

// Nothing where there is nothing to warn of.
std::optional<std::string> StaleDeclarationsWarning(const Inference& inference);
// Of opsets and attributes that tenon does not know.
std::vector<std::string> NewerModelWarnings(const Model& model);
std::optional<std::string> OverridableWeightsWarning(const Graph& graph,
                                                     const RemedyFormat& format);

}  // namespace tenon::core
