// Removes a node whose outputs nothing uses.
#include "transformers/rewriter.h"

namespace tenon::core {
namespace {

Outcome Eliminate(const Node& node, Rewriter& rewriter) {
  if (node.is_used()) return Decline("it is used");
  if (node.num_outputs() == 0) return Decline("with no output, it can only be there for an effect");
  return rewriter.Erase(node);
}

}  // namespace

Transformer DeadCodeElimination() {
  return {.name = "DeadCodeElimination",
          .summary = "Removes nodes whose outputs are not used",
          .apply = Eliminate,
          .takes_unused = true};
}

}  // namespace tenon::core
