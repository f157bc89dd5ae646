// The transformers that merge chains of operators or fuse them into one.
#include "transformers/passes/passes.h"

namespace tenon {

std::vector<Pass> FusionPasses() { return {}; }

}  // namespace tenon
