// What can go wrong when a rewrite moves work out of a branch or a loop, though its values are
// equal.
#pragma once

#include "transformers/checker/values/region.h"

namespace tenon::core {

// The new nodes that lie outside the graph of a value that they replace.
ModelSlice::Nodes HoistedNodes(const Transaction& transaction, const ModelView& past,
                               const Replacements& replacements);

// One that draws random numbers once, where each trip of a loop drew its own. Null if none does.
const Node* FindHoistedDraw(const ModelSlice::Nodes& hoisted, const ModelView& past,
                            const Replacements& replacements);

// Whether some sizes or integers would make it fail, which a branch or a loop may have guarded it
// against.
bool MayFail(const Node& node, const Inference& inference);

}  // namespace tenon::core
