#include "transformers/checker/checker.h"

#include "absl/algorithm/container.h"
#include "transformers/checker/fact_comparison.h"
#include "transformers/checker/structure.h"

namespace tenon::core {
namespace {

using Invariant = Violation::Invariant;

std::optional<Violation> AsViolation(const Status& structure) {
  if (structure.ok()) return std::nullopt;
  return Violation{Invariant::kStructure, std::string(structure.message())};
}

// Whether it lies in a branch that a known condition never takes.
bool IsRuledOut(const Node& node, const Inference& inference) {
  for (const Graph* graph = &node.graph(); graph->owner(); graph = &graph->owner()->graph()) {
    if (!graph->owner()->Is("If")) continue;
    const Dim condition = inference.fact(graph->owner()->input(0)).Scalar();
    if (condition == (graph->notes().attribute == "then_branch" ? 0 : 1)) return true;
  }
  return false;
}

// A node that could succeed before the updates, and now cannot.
const Node* FindNewFailure(const Inference& inference) {
  for (const auto& [node, old] : inference.old_reports()) {
    if (node->is_removed() || !old.failure.ok() || inference.report(*node).failure.ok()) continue;
    const auto was_dead = [&](const Value* output) {
      return inference.fact_before(output).is_never();
    };
    if (absl::c_none_of(node->outputs(), was_dead) && !IsRuledOut(*node, inference)) return node;
  }
  return nullptr;
}

}  // namespace

Checker::Checker(const Inference& inference, Check mode) {
  if (mode != Check::kOff) requirements_.emplace(inference);
}

std::optional<Violation> Checker::Settle(Transaction& transaction) const {
  if (!transaction.defect().ok()) return AsViolation(transaction.defect());
  transaction.FinishEdits();
  if (requirements_) {
    if (auto violation = AsViolation(CheckStructure(transaction.edits()))) return violation;
  }
  transaction.Propagate();
  return requirements_ ? CheckFacts(transaction) : std::nullopt;
}

std::optional<Violation> Checker::CheckFacts(const Transaction& transaction) const {
  const Inference& inference = transaction.inference();
  std::optional<Violation> worst;
  for (const auto& [old_value, new_value] : transaction.replacements()) {
    std::optional<Violation> found =
        CompareFacts(inference.fact_before(old_value), inference.fact(new_value),
                     old_value->graph(), *requirements_);
    if (!found || (worst && (worst->refutes() || !found->refutes()))) continue;
    if (old_value->producer()) found->path = Path(*old_value->producer());
    worst = std::move(found);
  }
  if (const Node* failing = FindNewFailure(inference)) {
    // If the replaced values only got sharper, the fault may have been in the model all along.
    const bool certain =
        (worst && worst->refutes()) || absl::c_any_of(failing->outputs(), [&](const Value* output) {
          return inference.fact_before(output).kind == Kind::kUnknown;
        });
    if (!worst || !worst->refutes()) worst = Violation{};
    worst->may_be_in_dead_code = !certain && !inference.AlwaysRuns(failing->graph());
    worst->invariant = Invariant::kFacts;
    worst->problem =
        absl::StrCat(certain ? "it caused" : "it caused or exposed", " a contradiction at ",
                     inference.DescribeFailure(*failing).message());
  }
  return worst;
}

std::optional<Violation> CheckFromScratch(const Inference& inference) {
  if (auto violation = AsViolation(CheckStructure(inference.model()))) return violation;
  const Inference fresh = inference.Afresh();
  std::optional<Violation> violation;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    std::vector<const Value*> values(node.outputs().begin(), node.outputs().end());
    for (const Graph* subgraph : node.subgraphs())
      absl::c_copy(subgraph->inputs(), std::back_inserter(values));
    for (const Value* value : values) {
      if (violation || (inference.fact(value) == fresh.fact(value) &&
                        inference.report(node) == fresh.report(node)))
        continue;
      violation = {Invariant::kFacts,
                   absl::StrCat("inference from scratch finds otherwise for '", value->name(), "'"),
                   ToString(inference.fact(value)),
                   ToString(fresh.fact(value)),
                   "",
                   Path(node)};
    }
  });
  return violation;
}

}  // namespace tenon::core
