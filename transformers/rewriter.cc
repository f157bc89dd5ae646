#include "transformers/rewriter.h"

#include "graph/signature.h"

namespace tenon {
namespace {

constexpr Outcome kRewrote{true, {}};

}  // namespace

int64_t Rewriter::weight_budget() const {
  constexpr int64_t kAllowance = 1 << 20;
  const int64_t original = transaction_.original_weight_bytes();
  return original + original / 20 + kAllowance - transaction_.weight_bytes();
}

const Value* Rewriter::Constant(Tensor tensor) {
  const Value* constant = transaction_.editor_.AddConstant(root_.graph(), "", std::move(tensor));
  transaction_.inference_.Add(*constant);
  return constant;
}

const Node& Rewriter::MakeNode(std::string_view op_type, absl::Span<const Value* const> inputs,
                               Attributes attributes, int num_outputs) {
  const Node& node = transaction_.editor_.AddNode(Op("", op_type, opset(), std::move(attributes)),
                                                  inputs, num_outputs, root_);
  const Status signature = node.op().schema() ? CheckSignature(node)
                                              : Invalid("opset ", opset(), " has no such operator");
  // A rule relies on the signature, so the outputs of a node that breaks it stay unknown.
  if (signature.ok()) {
    transaction_.inference_.Add(node);
  } else {
    transaction_.inference_.Grow();
    transaction_.defect_.Update(Within(absl::StrCat("the new ", op_type), signature));
  }
  return node;
}

Outcome Rewriter::Replace(const Value* old_value, const Value* new_value) {
  if (!old_value || !new_value) {
    transaction_.defect_.Update(Invalid("a replaced value or its replacement is missing"));
    return kRewrote;
  }
  if (old_value == new_value) return Decline("it is its own replacement");
  Editor& editor = transaction_.editor_;
  // A new value takes the old one's place in full, so that names and opaque symbols stay.
  if (new_value->id() >= transaction_.first_new_value_ && new_value->name().empty()) {
    editor.SetName(*new_value, old_value->name());
    if (new_value->producer()) editor.SetOrigin(*new_value, old_value->origin());
  }
  while (old_value->is_used()) {
    const Use& use = *old_value->uses().begin();
    editor.SetInput(use.user(), use.index(), new_value);
  }
  transaction_.replacements_.push_back({old_value, new_value});
  return kRewrote;
}

Outcome Rewriter::Replace(const Node& node, absl::Span<const Value* const> new_values) {
  for (const Value* output : node.outputs()) {
    (void)Replace(output,
                  output->index() < new_values.size() ? new_values[output->index()] : nullptr);
  }
  return kRewrote;
}

Outcome Rewriter::Erase(const Node& node) {
  transaction_.erased_.push_back(&node);
  return kRewrote;
}

}  // namespace tenon
