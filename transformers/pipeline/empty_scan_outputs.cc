#include "transformers/pipeline/empty_scan_outputs.h"

#include "inference/engine/control_flow.h"

namespace tenon::core {

bool ChangesEmptyScanOutput(const Transaction& transaction) {
  const Inference& inference = transaction.inference();
  const auto changes = [&](const Node& reader, int index, const Fact& before) {
    const Graph& body = reader.graph();
    const Node* loop = body.owner();
    return reader.is_return() && loop && loop->Is("Loop") && !loop->is_removed() &&
           !transaction.IsNew(*loop) && index >= std::max(loop->num_inputs() - 1, 1) &&
           loop->output(index - 1)->is_used() && !inference.report(*loop).certain_subgraph &&
           ShapeWithNoTrip(body, index, before) !=
               ShapeWithNoTrip(body, index, inference.fact(body.result(index)));
  };
  for (const Editor::Edit& edit : transaction.edits()) {
    if (edit.action == Editor::Edit::Action::kSetInput && edit.value &&
        !transaction.IsNew(*edit.value) &&
        changes(*edit.node, edit.index, inference.fact_before(edit.value)))
      return true;
  }
  for (const auto& [value, before] : inference.old_facts()) {
    if (transaction.IsNew(*value)) continue;
    for (const Use& use : value->uses()) {
      if (changes(use.user(), use.index(), before)) return true;
    }
  }
  return false;
}

}  // namespace tenon::core
