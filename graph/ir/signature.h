// Checks a node against its operator's signature.
#pragma once

#include "graph/base/status.h"
#include "graph/ir/graph.h"

namespace tenon::core {

// Whether the operator exists in its opset, and the node has the operands, attributes and
// subgraphs that it takes. An operator outside the standard passes, unless it is tenon's own. Types
// are left to inference.
Status CheckSignature(const Node& node);

// Whether it failed because the operator has changed before the first opset that tenon knows.
bool IsTooOld(const Status& status);

}  // namespace tenon::core
