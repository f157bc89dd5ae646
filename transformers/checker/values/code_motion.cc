#include "transformers/checker/values/code_motion.h"

#include "absl/algorithm/container.h"
#include "inference/engine/control_flow.h"

namespace tenon::core {

ModelSlice::Nodes HoistedNodes(const Transaction& transaction, const ModelView& past,
                               const Replacements& replacements) {
  ModelSlice::Nodes hoisted;
  for (const Replacement& replacement : replacements) {
    const Value& replaced = *replacement.old_value;
    const Node* owner = replaced.is_constant() ? nullptr : past.graph(replaced).owner();
    if (!owner) continue;
    for (const Editor::Edit& edit : transaction.edits()) {
      if (edit.action == Editor::Edit::Action::kLink && transaction.IsNew(*edit.node) &&
          !edit.node->is_removed() && owner->AncestorIn(edit.node->graph()) &&
          !owner->is_removed() && !absl::c_linear_search(hoisted, edit.node))
        hoisted.push_back(edit.node);
    }
  }
  return hoisted;
}

const Node* FindHoistedDraw(const ModelSlice::Nodes& hoisted, const ModelView& past,
                            const Replacements& replacements) {
  const ModelView present(past.inference());
  for (const Node* node : hoisted) {
    bool draws = DrawsRandomly(*node, present);
    for (const Graph* subgraph : node->subgraphs())
      ForEachNode(*subgraph, [&](const Node& inner) { draws |= DrawsRandomly(inner, present); });
    const auto is_deeper = [&](const Replacement& replacement) {
      return LoopDepth(past.graph(*replacement.old_value)) > LoopDepth(node->graph());
    };
    if (draws && absl::c_any_of(replacements, is_deeper)) return node;
  }
  return nullptr;
}

bool MayFail(const Node& node, const Inference& inference) {
  const auto is_open_integer = [&](const Value* input) {
    return input && IsInteger(inference.fact(input).dtype) && !input->is_constant();
  };
  return !node.subgraphs().empty() || !inference.report(node).requirements.empty() ||
         absl::c_any_of(node.inputs(), is_open_integer);
}

}  // namespace tenon::core
