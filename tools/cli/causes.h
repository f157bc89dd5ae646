// Reports of why shapes are not known.
#pragma once

#include <string>

#include "inference/explain/root_causes.h"

namespace tenon::core::cli {

// Indented lines for each cause.
std::string DescribeCauses(const std::vector<const RootCause*>& causes, bool with_costs);

// "41 tensors have an unknown dim, from 1 cause:" and the causes.
std::string DescribeAllCauses(const RootCauses& causes);

// Fails, with all that stands in the way, unless every dim of every tensor is a number.
Status RequireStatic(const Inference& inference);

}  // namespace tenon::core::cli
