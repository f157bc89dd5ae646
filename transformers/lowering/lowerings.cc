#include "transformers/lowering/lowerings.h"

namespace tenon::core {

std::vector<Transformer> Lowerings() { return {}; }

}  // namespace tenon::core
