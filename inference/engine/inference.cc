#include "inference/engine/inference.h"

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "inference/engine/control_flow.h"
#include "inference/facts/apply_rule.h"

namespace tenon::core {
namespace {

bool IsLater(const Node* a, const Node* b) { return b->IsBefore(*a); }

// Whether anything but the value of a large or float constant differs.
bool ShapesDiffer(const Fact& a, const Fact& b) {
  return a.kind != b.kind || a.shape != b.shape || a.contents != b.contents;
}

// Starting a larger loop over on each rewrite in its body would be quadratic. Its facts then stay
// true, but may be less precise than fresh ones.
bool IsSmall(const Graph& body) {
  constexpr int kMaxNodes = 500;
  int count = 0;
  for (const Node* node = body.return_node().previous(); node; node = node->previous()) {
    if (++count > kMaxNodes) return false;
  }
  return true;
}

// A declared type fills in for one that could not be inferred. A declared shape never does: it may
// date from before an input was made dynamic.
void UseDeclaredTypes(const Node& node, Finding& finding) {
  for (const Value* output : node.outputs()) {
    Fact& fact = finding.outputs[output->index()];
    if (!output->declaration() || fact.dtype != DType::kUnknown || fact.is_never()) continue;
    const Type& declared = output->declaration()->type;
    if (fact.kind == Kind::kUnknown) {
      fact = {declared.kind, declared.optional ? Presence::kMaybe : Presence::kNotOptional,
              declared.dtype};
    } else if (fact.kind == declared.kind) {
      fact.dtype = declared.dtype;
    }
  }
}

}  // namespace

Inference::Inference(const Model& model, std::shared_ptr<const Constraints> constraints,
                     const Evaluator& evaluator, std::vector<UserSignature> signatures)
    : model_(model),
      constraints_(std::move(constraints)),
      pool_(constraints_->pool()),
      evaluator_(evaluator),
      signatures_(std::move(signatures)) {
  Restart();
}

void Inference::Restart() {
  Commit();
  journaled_ = false;
  values_ = {};
  nodes_.clear();
  graphs_.clear();
  Grow();
  for (const Value* constant : model_.Constants()) Add(*constant);
  for (const Value* input : model_.graph().inputs())
    Publish(*input, constraints_->InputFact(*input));
  Propagate();
  journaled_ = true;
}

const Inference::NodeReport& Inference::report(const Node& node) const {
  static const auto& nothing = *new NodeReport;
  const std::unique_ptr<NodeReport>& report = nodes_[node.id()].report;
  return report ? *report : nothing;
}

Operands Inference::OperandsOf(const Node& node) const {
  Operands::Inputs inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (node.input(i)) inputs[i] = &fact(node.input(i));
  }
  return {node.op(), std::move(inputs)};
}

const UserSignature* Inference::SignatureOf(const Node& node) const {
  const auto found =
      absl::c_find_if(signatures_, [&](const auto& s) { return node.op().name() == s.op(); });
  return found == signatures_.end() ? nullptr : &*found;
}

bool Inference::AlwaysRuns(const Graph& graph) const {
  const Node* owner = graph.owner();
  return !owner || (report(*owner).certain_subgraph == &graph && AlwaysRuns(owner->graph()));
}

const Node* Inference::FirstFailure() const {
  return any_failure_ ? FirstFailure(model_.graph(), true) : nullptr;
}

const Node* Inference::FirstFailure(const Graph& graph, bool always_runs) const {
  for (const Node& node : graph.nodes()) {
    const NodeReport& found = report(node);
    for (const Graph* subgraph : node.subgraphs()) {
      const bool certain = always_runs && subgraph == found.certain_subgraph;
      if (const Node* inner = FirstFailure(*subgraph, certain)) return inner;
    }
    if (!found.failure.ok() && (always_runs || absl::IsFailedPrecondition(found.failure)))
      return &node;
  }
  return nullptr;
}

Status Inference::FirstError() const {
  const Node* failing = FirstFailure();
  return failing ? DescribeFailure(*failing) : OkStatus();
}

Status Inference::DescribeFailure(const Node& node) const {
  const auto format = [&](std::string* out, const Value* input) {
    *out += input ? ToString(fact(input)) : "omitted";
  };
  const NodeReport& found = report(node);
  const Status& failure = found.failure.ok() ? found.failure_unless_empty : found.failure;
  std::string text = absl::StrCat(Path(node), ": ", failure.message());
  if (node.num_inputs() > 0)
    absl::StrAppend(&text, "\n  inputs: ", absl::StrJoin(node.inputs(), ", ", format));
  for (const Graph* subgraph : node.subgraphs()) {
    if (const Node* inner = FirstFailure(*subgraph, true))
      absl::StrAppend(&text, "\n", DescribeFailure(*inner).message());
  }
  return Invalid(text);
}

void Inference::Add(const Value& constant) {
  Grow();
  Publish(constant, Fact::OfConstant(constant.tensor()));
}

void Inference::Add(const Node& node) {
  Grow();
  nodes_[node.id()].stale = nodes_[node.id()].queued = true;
  // Nothing around it may be queued yet, since the graph can still change.
  adding_to_ = &node.graph();
  const absl::Cleanup done = [this] { adding_to_ = nullptr; };
  Visit(node);
}

void Inference::Add(const Value& input, Fact fact) {
  Grow();
  Publish(input, std::move(fact));
}

void Inference::Invalidate(const Node& node) {
  nodes_[node.id()].stale = true;
  for (const Node* at = &node; at && !nodes_[at->id()].queued; at = at->graph().owner()) {
    nodes_[at->id()].queued = true;
    std::vector<const Node*>& queue = graphs_[at->graph().id()].queue;
    queue.push_back(at);
    absl::c_push_heap(queue, IsLater);
  }
}

void Inference::NoteNewInput(const Node& node, const Value& before, const Value& now) {
  // Rules see only facts.
  if (fact(&before) == fact(&now)) return;
  Invalidate(node);
  if (ShapesDiffer(fact(&before), fact(&now))) StartOver(node.graph());
}

void Inference::NoteNewNodes(const Graph& graph) {
  for (const Graph* at = &graph; at->owner() && !at->owner()->is_removed();
       at = &at->owner()->graph()) {
    if (!at->owner()->Is("If") && IsSmall(*at)) Invalidate(*at->owner());
  }
}

// A change inside a loop may change its early rounds, and with them what it widens, even if its
// last round ends as before. So the loops around `graph` begin again from their entry facts.
void Inference::StartOver(const Graph& graph) {
  for (const Graph* at = &graph; at != adding_to_ && at->owner(); at = &at->owner()->graph())
    Invalidate(*at->owner());
}

void Inference::Propagate() { Drain(model_.graph()); }

const Fact& Inference::fact_before(const Value* value) const {
  const ValueState& state = values_[value->id()];
  return state.saved_at < 0 ? state.fact : old_facts_[state.saved_at].second;
}

void Inference::Commit() {
  for (const auto& [value, old] : old_facts_) values_[value->id()].saved_at = -1;
  for (const auto& [node, old] : old_reports_) nodes_[node->id()].saved = false;
  old_facts_.clear();
  old_reports_.clear();
}

void Inference::Rollback() {
  for (auto& [value, old] : old_facts_) values_[value->id()].fact = std::move(old);
  for (auto& [node, old] : old_reports_)
    nodes_[node->id()].report = std::make_unique<NodeReport>(std::move(old));
  Commit();
}

void Inference::Grow() {
  values_.GrowTo(model_.num_values());
  nodes_.resize(model_.num_nodes());
  graphs_.resize(model_.num_graphs());
}

// Returns whether the graph's results have changed.
bool Inference::Drain(const Graph& graph) {
  const bool is_new = std::exchange(graphs_[graph.id()].is_new, false);
  if (is_new) {
    for (const Node& node : graph.nodes()) Visit(node);
  }
  for (std::vector<const Node*>& queue = graphs_[graph.id()].queue; !queue.empty();) {
    absl::c_pop_heap(queue, IsLater);
    const Node& node = *queue.back();
    queue.pop_back();
    if (!node.is_return()) Visit(node);
  }
  NodeState& results = nodes_[graph.return_node().id()];
  results.queued = false;
  return std::exchange(results.stale, false);
}

// The node counts as queued until the end, so that changes inside it do not queue it again.
void Inference::Visit(const Node& node) {
  if (!nodes_[node.id()].stale) {
    for (const Graph* subgraph : node.subgraphs()) {
      if (Drain(*subgraph)) nodes_[node.id()].stale = true;
    }
  }
  if (nodes_[node.id()].stale) Infer(node);
  nodes_[node.id()].stale = nodes_[node.id()].queued = false;
}

void Inference::Infer(const Node& node) {
  ++nodes_inferred_;
  RuleContext c(OperandsOf(node), node.num_outputs());
  Finding& finding = c.finding();
  bool reached = true;
  for (int i = 0; i < c.num_inputs(); ++i) reached &= !c.input(i).is_never();
  if (reached) {
    finding.failure = InferTypes(c);
  } else {
    absl::c_fill(finding.outputs, Fact::Never());
  }

  const Graph* certain_subgraph = nullptr;
  if (!node.subgraphs().empty()) {
    certain_subgraph = InferControlFlow(node, c, [&](const Graph& graph, std::vector<Fact> inputs) {
      return InferBody(graph, std::move(inputs));
    });
  }
  if (reached && finding.failure.ok()) {
    if (const UserSignature* signature = SignatureOf(node)) {
      finding.failure = signature->Apply(c);
    } else if (node.subgraphs().empty()) {
      finding.failure = ApplyRule(c, evaluator_);
    }
  }
  if (!finding.failure.ok()) {
    absl::c_fill(finding.outputs, Fact::Never());
  } else if (reached) {
    UseDeclaredTypes(node, finding);
  }
  SetReport(node,
            {std::move(finding.failure), std::move(finding.requirements), std::move(finding.wanted),
             std::move(finding.failure_unless_empty), certain_subgraph});
  for (const Value* output : node.outputs())
    Publish(*output, std::move(finding.outputs[output->index()]));
}

std::vector<Fact> Inference::InferBody(const Graph& graph, std::vector<Fact> inputs) {
  for (const Value* input : graph.inputs()) Publish(*input, std::move(inputs[input->index()]));
  Drain(graph);
  std::vector<Fact> results;
  results.reserve(graph.num_results());
  for (int i = 0; i < graph.num_results(); ++i) results.push_back(fact(graph.result(i)));
  return results;
}

void Inference::Publish(const Value& value, Fact fact) {
  if (std::ranges::none_of(fact.contents, &Dim::is_known)) fact.contents.clear();
  // An unknown size gets a symbol, so that later shapes can at least be told in terms of it.
  for (int axis = 0; fact.is_tensor() && axis < fact.rank(); ++axis) {
    Dim& dim = (*fact.shape)[axis];
    if (dim.is_known()) continue;
    dim = pool_->Make(
        Symbol{.origin = value.origin(), .axis = axis, .loop_depth = LoopDepth(value.graph())});
  }
  ValueState& state = values_[value.id()];
  if (state.fact == fact) return;
  const bool reshaped = state.fact.kind != Kind::kUnknown && ShapesDiffer(state.fact, fact);
  if (reshaped) StartOver(value.graph());
  if (journaled_ && state.saved_at < 0) {
    state.saved_at = static_cast<int>(old_facts_.size());
    old_facts_.emplace_back(&value, std::move(state.fact));
  }
  state.fact = std::move(fact);
  for (const Use& use : value.uses()) {
    Invalidate(use.user());
    if (reshaped && &use.user().graph() != &value.graph()) StartOver(use.user().graph());
  }
}

void Inference::SetReport(const Node& node, NodeReport found) {
  if (found == report(node)) return;
  any_failure_ |= !found.failure.ok();
  NodeState& state = nodes_[node.id()];
  if (journaled_ && !std::exchange(state.saved, true))
    old_reports_.emplace_back(&node, report(node));
  state.report = std::make_unique<NodeReport>(std::move(found));
}

}  // namespace tenon::core
