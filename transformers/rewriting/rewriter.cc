#include "transformers/rewriting/rewriter.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "graph/ir/contrib_attributes.h"
#include "graph/ir/signature.h"
#include "graph/onnx/metadata.h"

namespace tenon::core {
namespace {

std::string NameOf(const Node& node) {
  return node.name().empty() && node.num_outputs() > 0 ? node.output(0)->name() : node.name();
}

// Whether the root of the rewrite that makes `node`, or a node before it, has the same operator.
bool IsInModelAlready(const Node& node, const Node& root) {
  for (const Node* at = &root; at; at = at->previous() ? at->previous() : at->graph().owner()) {
    if (at != &node && at->Is(node.op().name()) && !IsUnknownOperator(*at)) return true;
  }
  return false;
}

}  // namespace

int64_t Rewriter::weight_budget() const {
  constexpr int64_t kAllowance = 1 << 20;
  const int64_t original = transaction_.original_weight_bytes();
  return original + original / 20 + kAllowance - transaction_.weight_bytes();
}

StatusOr<std::vector<Tensor>> Rewriter::Evaluate(const Node& node) {
  std::vector<Tensor> inputs;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input ? fact(input).AsTensor() : Tensor());
    if (input && !inputs.back()) return Invalid("an input is not known");
  }
  ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                   evaluator().Evaluate(node.op(), inputs, node.num_outputs()));
  transaction_.evaluation_ = {&node, outputs};
  return outputs;
}

const Node* Rewriter::Inspect(const Value* value) const {
  if (value->producer()) transaction_.inspected_.push_back(value->producer());
  return value->producer();
}

void Rewriter::DeclareTolerance(double tolerance) {
  if (tolerance >= 0 && tolerance < 1) {
    transaction_.tolerance_ = tolerance;
  } else {
    (void)Fail(Invalid("a tolerance must be at least 0 and below 1, not ", tolerance));
  }
}

const Value* Rewriter::Constant(Tensor tensor) {
  const Value* constant =
      transaction_.editor_.AddConstant(position_->graph(), "", std::move(tensor));
  transaction_.inference_.Add(*constant);
  return constant;
}

const Node& Rewriter::MakeNode(std::string_view op_type, absl::Span<const Value* const> inputs,
                               Attributes attributes, int num_outputs) {
  const bool is_own = absl::ConsumePrefix(&op_type, absl::StrCat(kOwnDomain, "."));
  Op op = is_own ? Op(kOwnDomain, op_type, 1, std::move(attributes))
                 : Op("", op_type, OpsetFor(op_type), std::move(attributes));
  return MakeNode(std::move(op), inputs, num_outputs);
}

const Node& Rewriter::MakeNode(Op op, absl::Span<const Value* const> inputs, int num_outputs) {
  const Node& node = AddNode(std::move(op), inputs, num_outputs);
  Infer(node, CheckLegal(node));
  return node;
}

void Rewriter::SetName(const Node& node, std::string name) {
  if (!transaction_.IsNew(node))
    return (void)Fail(Invalid(Path(node), " is not new, so it keeps its name"));
  transaction_.editor_.SetName(node, std::move(name), node.extras());
}

void Rewriter::SetName(const Value& value, std::string name) {
  if (!transaction_.IsNew(value))
    return (void)Fail(Invalid("'", value.name(), "' is not new, so it keeps its name"));
  transaction_.editor_.SetName(value, std::move(name));
}

void Rewriter::SetMetadata(const Node& node, std::string_view key, std::string_view value) {
  if (!transaction_.IsNew(node))
    return (void)Fail(Invalid(Path(node), " is not new, so it keeps its metadata"));
  transaction_.editor_.SetName(node, node.name(), WithMetadata(node, key, value));
}

Outcome Rewriter::Fail(const Status& defect) {
  transaction_.defect_.Update(defect);
  return kRewrote;
}

Outcome Rewriter::Abandon(std::string reason) {
  transaction_.Rollback();
  return DeclineBecause(std::move(reason));
}

Outcome Rewriter::Replace(const Value* old_value, const Value* new_value) {
  if (!old_value || !new_value)
    return Fail(Invalid("a replaced value or its replacement is missing"));
  if (old_value == new_value) return Decline("it is its own replacement");
  Editor& editor = transaction_.editor_;
  const bool stays = RedirectAround(*old_value, *new_value);
  if (stays) Inspect(old_value);
  // A new value takes the old one's place in full, so that names and opaque symbols stay.
  if (transaction_.IsNew(*new_value)) {
    if (new_value->name().empty() && !stays) editor.SetName(*new_value, old_value->name());
    if (new_value->producer() && new_value->origin() == new_value->id())
      editor.SetOrigin(*new_value, old_value->origin());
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

Outcome Rewriter::SetInput(const Node& node, int index, const Value* value) {
  if (index < 0 || index >= node.num_inputs())
    return Fail(Invalid(Path(node), " has no input ", index));
  const Value* old_value = node.input(index);
  if (old_value == value) return Decline("it is its own replacement");
  transaction_.editor_.SetInput(node, index, value);
  if (old_value && value) {
    Inspect(old_value);
    transaction_.replacements_.push_back({old_value, value});
  } else {
    // An omitted operand has nothing to compare, so the node's outputs answer for it.
    for (const Value* output : node.outputs())
      transaction_.replacements_.push_back({output, output});
  }
  return kRewrote;
}

// A graph of level all is never saved, so it may mix opsets.
int Rewriter::OpsetFor(std::string_view op_type) const {
  if (level_ != Level::kAll) return opset();
  const int supported = std::max(opset(), kFirstOpset);
  return FindSchema("", op_type, supported) ? supported : kLastOpset;
}

const Node& Rewriter::AddNode(Op op, absl::Span<const Value* const> inputs, int num_outputs) {
  const Node* before = position_;
  for (const Value* input : inputs) {
    const Node* producer = input ? input->producer() : nullptr;
    if (producer && !producer->is_removed() && &producer->graph() == &before->graph() &&
        !producer->IsBefore(*before))
      before = producer->next();
  }
  if (!op.domain().empty() && op.domain() != kOwnDomain && opset(op.domain()) == 0)
    transaction_.model_.notes().opsets.emplace_back(op.domain(), op.opset());
  const Node& node = transaction_.editor_.AddNode(std::move(op), inputs, num_outputs, *before);
  // Errors and profiles of a run should name a node that the user's model has.
  if (level_ == Level::kAll) transaction_.editor_.SetName(node, NameOf(root_));
  return node;
}

Status Rewriter::CheckLegal(const Node& node) const {
  const Op& op = node.op();
  if (op.definition() || op.schema()) return CheckSignature(node);
  if (op.domain() == kOwnDomain) {
    if (level_ != Level::kAll) return Invalid("tenon's own operators are only for level all");
    return FindRule(op) ? OkStatus() : Invalid("tenon has no such operator");
  }
  if (const auto unknown = DescribeUnknownAttribute(op))
    return Invalid("tenon does not know ", *unknown);
  for (int later = op.opset(); later <= std::min(LastOpset(op.domain()), kLastOpset); ++later) {
    if (!FindSchema(op.domain(), op.type(), later)) continue;
    // Whatever runs a model with LayerNormalization before opset 17, say, can run one more.
    if (FindRule(op) && IsInModelAlready(node, root_)) return CheckSignature(node);
    return Invalid("opset ", op.opset(), " has no such operator; it came with opset ", later);
  }
  if (FindRule(op) || transaction_.inference().SignatureOf(node)) return CheckSignature(node);
  return op.domain().empty() ? Invalid("opset ", op.opset(), " has no such operator")
                             : Invalid("no such operator was added to the options");
}

void Rewriter::Infer(const Node& node, const Status& signature) {
  // A rule relies on the signature, so the outputs of a node that breaks it stay unknown.
  if (signature.ok()) {
    transaction_.inference_.Add(node);
  } else {
    transaction_.inference_.Grow();
    (void)Fail(Within(absl::StrCat("the new ", node.op().name()), signature));
  }
}

// Leaves the uses that `to` is computed from, and gives whether there are any.
bool Rewriter::RedirectAround(const Value& from, const Value& to) {
  bool has_new_user = false;
  for (const Use& use : from.uses()) has_new_user |= transaction_.IsNew(use.user());
  if (!has_new_user) {
    transaction_.editor_.Redirect(from, &to);
    return false;
  }
  absl::flat_hash_set<const Node*> sources;
  std::vector<const Node*> waiting;
  const auto reach = [&](const Value& value) {
    const Node* node = value.producer();
    if (node && transaction_.IsNew(*node) && sources.insert(node).second) waiting.push_back(node);
  };
  for (reach(to); !waiting.empty();) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    ForEachRead(node, reach);
  }
  std::vector<const Use*> redirected;
  for (const Use& use : from.uses()) {
    const Node* user = &use.user();
    while (user && !sources.contains(user)) user = user->graph().owner();
    if (!user) redirected.push_back(&use);
  }
  for (const Use* use : redirected) transaction_.editor_.SetInput(use->user(), use->index(), &to);
  return from.is_used();
}

}  // namespace tenon::core
