// Checks a node against its operator's signature.
#pragma once

#include "graph/base/status.h"
#include "graph/ir/graph.h"

namespace tenon::core {

// Whether the operator exists in its opset, and the node has the operands, attributes and
// subgraphs that it takes. An operator outside the standard passes, unless it is tenon's own. Types
// are left to inference.
Status CheckSignature(const Node& node);

// The numbers, strings and lists that the operator takes as attributes, each with some value of its
// type.
Attributes ListAttributes(const Op& op);

// The attribute with floats for its integers, or with another empty list, if the operator takes
// that.
Attribute Coerced(Attribute attribute, const Op& op);

// Whether it failed because the operator has changed before the first opset that tenon knows.
bool IsTooOld(const Status& status);

}  // namespace tenon::core
