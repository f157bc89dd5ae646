#include "transformers/rewriting/rewriter.h"

#include "absl/strings/strip.h"
#include "graph/ir/contrib_attributes.h"
#include "graph/ir/signature.h"

namespace tenon::core {
namespace {

constexpr Outcome kRewrote{true, {}};

// A Loop's inputs, and its body's, start with the trip count and the condition.
constexpr int kFirstCarried = 2;

std::vector<const Node*> NodesOf(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) nodes.push_back(&node);
  return nodes;
}

template <class T>
std::vector<T> Select(const std::vector<T>& all, const std::vector<bool>& flags) {
  std::vector<T> selected;
  for (size_t i = 0; i < all.size(); ++i) {
    if (flags[i]) selected.push_back(all[i]);
  }
  return selected;
}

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

Status CheckLegal(const Node& node, const Node& root, Level level) {
  const Op& op = node.op();
  if (op.definition()) return CheckSignature(node);
  if (op.domain() != kOwnDomain) {
    // Whatever runs a model with LayerNormalization before opset 17, say, can run one more.
    if (op.schema() ||
        (FindRule(op) && !DescribeUnknownAttribute(op) && IsInModelAlready(node, root)))
      return CheckSignature(node);
    return Invalid("opset ", op.opset(), " has no such operator");
  }
  if (level != Level::kAll) return Invalid("tenon's own operators are only for level all");
  return FindRule(op) ? OkStatus() : Invalid("tenon has no such operator");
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
  const Value* constant = transaction_.editor_.AddConstant(root_.graph(), "", std::move(tensor));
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
  const Node& node = transaction_.editor_.AddNode(std::move(op), inputs, num_outputs, root_);
  // Errors and profiles of a run should name a node that the user's model has.
  if (level_ == Level::kAll) transaction_.editor_.SetName(node, NameOf(root_));
  const Status signature = CheckLegal(node, root_, level_);
  // A rule relies on the signature, so the outputs of a node that breaks it stay unknown.
  if (signature.ok()) {
    transaction_.inference_.Add(node);
  } else {
    transaction_.inference_.Grow();
    (void)Fail(Within(absl::StrCat("the new ", node.op().type()), signature));
  }
  return node;
}

Outcome Rewriter::Fail(const Status& defect) {
  transaction_.defect_.Update(defect);
  return kRewrote;
}

Outcome Rewriter::Replace(const Value* old_value, const Value* new_value) {
  if (!old_value || !new_value)
    return Fail(Invalid("a replaced value or its replacement is missing"));
  if (old_value == new_value) return Decline("it is its own replacement");
  Editor& editor = transaction_.editor_;
  // A new value takes the old one's place in full, so that names and opaque symbols stay.
  if (new_value->id() >= transaction_.first_new_value_ && new_value->name().empty()) {
    editor.SetName(*new_value, old_value->name());
    if (new_value->producer()) editor.SetOrigin(*new_value, old_value->origin());
  }
  Redirect(*old_value, new_value);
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
    transaction_.replacements_.push_back({old_value, value});
  } else {
    // An omitted operand has nothing to compare, so the node's outputs answer for it.
    for (const Value* output : node.outputs())
      transaction_.replacements_.push_back({output, output});
  }
  return kRewrote;
}

Outcome Rewriter::Inline(const Graph& body) {
  Editor& editor = transaction_.editor_;
  transaction_.inlined_ = &body;
  // A callee has no input for an argument that the call omits.
  std::vector<const Value*> arguments = root_.inputs();
  std::erase(arguments, nullptr);
  for (const Value* input : body.inputs()) Redirect(*input, arguments[input->index()]);
  for (const Node* node : NodesOf(body)) {
    editor.Move(*node, root_);
    // The names of one graph's nodes must differ.
    if (!node->name().empty())
      editor.Rename(*node, root_.name().empty() ? "" : root_.name() + ">" + node->name());
  }
  (void)Replace(root_, body.return_node().inputs());
  return Erase(root_);
}

Outcome Rewriter::Narrow(const std::vector<bool>& inputs, const std::vector<bool>& outputs,
                         absl::FunctionRef<bool(const Node&)> stay) {
  Editor& editor = transaction_.editor_;
  const std::vector<const Value*> operands = root_.inputs();
  const Node& narrow = editor.AddNode(root_.op(), Select(operands, inputs),
                                      static_cast<int>(std::ranges::count(outputs, true)), root_);
  editor.SetName(narrow, root_.name(), root_.extras());
  for (const Graph* graph : root_.subgraphs()) MoveSubgraph(*graph, narrow, inputs, outputs, stay);

  std::vector<Replacement> replacements;
  int kept = 0;
  for (const Value* output : root_.outputs()) {
    if (outputs[output->index()]) {
      const Value* heir = narrow.output(kept++);
      if (output->declaration()) editor.Declare(*heir, *output->declaration());
      replacements.push_back({output, heir});
    } else if (output->is_used()) {
      replacements.push_back({output, root_.input(output->index() + kFirstCarried)});
    }
  }
  // What is left of the old subgraphs reads the moved nodes, so it goes before they are inferred.
  editor.Remove(root_);
  transaction_.inference_.Add(narrow);
  for (const auto& [old_value, new_value] : replacements) (void)Replace(old_value, new_value);
  return kRewrote;
}

// A graph of level all is never saved, so it may mix opsets.
int Rewriter::OpsetFor(std::string_view op_type) const {
  if (level_ != Level::kAll) return opset();
  const int supported = std::max(opset(), kFirstOpset);
  return FindSchema("", op_type, supported) ? supported : kLastOpset;
}

void Rewriter::Redirect(const Value& from, const Value* to) {
  while (from.is_used()) {
    const Use& use = *from.uses().begin();
    transaction_.editor_.SetInput(use.user(), use.index(), to);
  }
}

void Rewriter::MoveSubgraph(const Graph& from, const Node& owner, const std::vector<bool>& inputs,
                            const std::vector<bool>& outputs,
                            absl::FunctionRef<bool(const Node&)> stay) {
  Editor& editor = transaction_.editor_;
  // A Loop's body gives its condition first.
  std::vector<bool> results(from.num_results() - outputs.size(), true);
  results.insert(results.end(), outputs.begin(), outputs.end());
  GraphNotes notes = from.notes();
  notes.outputs = Select(notes.outputs, results);
  const Graph& to = editor.AddGraph(&owner, std::move(notes));
  for (const Value* input : from.inputs()) {
    const Value* heir = root_.input(input->index());
    if (input->index() < kFirstCarried || inputs[input->index()]) {
      heir = editor.AddInput(to, input->name());
      editor.SetOrigin(*heir, input->origin());
      if (input->declaration()) editor.Declare(*heir, *input->declaration());
    }
    Redirect(*input, heir);
  }
  for (const Node* node : NodesOf(from)) {
    if (stay(*node)) editor.Move(*node, to.return_node());
  }
  const std::vector<const Value*> values = Select(from.return_node().inputs(), results);
  for (int i = 0; i < values.size(); ++i) editor.SetInput(to.return_node(), i, values[i]);
}

}  // namespace tenon::core
