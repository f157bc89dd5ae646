#include "transformers/pipeline/half_rounding.h"

#include "absl/algorithm/container.h"
#include "graph/operators/traits.h"

namespace tenon::core {
namespace {

// A float16 holds every 8-bit integer.
bool RoundsIntegers(const Value* value, const Inference& inference) {
  const Node* cast = value ? value->producer() : nullptr;
  if (!cast || !cast->Is("Cast") || inference.fact_before(value).dtype != DType::kFloat16)
    return false;
  // A Cast that has just been removed reads nothing.
  if (!cast->input(0)) return false;
  const DType from = inference.fact(cast->input(0)).dtype;
  return IsInteger(from) && BitWidth(from) > 8;
}

bool Moves(const Node& node) {
  return !node.is_return() && !node.Is("Shape") && !HasTrait(node.op(), Trait::kElementwise) &&
         !HasTrait(node.op(), Trait::kProduct);
}

}  // namespace

bool SkipsHalfRounding(const Transaction& transaction) {
  if (transaction.replacements().empty()) return false;
  const absl::Span<const Editor::Edit> edits = transaction.edits();
  return absl::c_any_of(edits, [&](const Editor::Edit& edit) {
    if (edit.action != Editor::Edit::Action::kSetInput ||
        !RoundsIntegers(edit.value, transaction.inference()) || !Moves(*edit.node))
      return false;
    for (const Use& use : edit.value->uses()) {
      if (Moves(use.user())) return false;
    }
    return edit.value->is_used();
  });
}

}  // namespace tenon::core
