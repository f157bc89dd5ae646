#include "inference/infer_shapes.h"

#include "absl/algorithm/container.h"
#include "graph/spelling.h"
#include "inference/annotation.h"
#include "inference/parse_condition.h"

namespace tenon::core {
namespace {

// What one round learns makes more shapes exact in the next. Real models need a few.
constexpr int kMaxRounds = 12;

struct Proposals {
  std::vector<Constraint> required;
  std::vector<Constraint> not_empty;
};

// What the nodes that always run ask of the inputs' dims, each condition once.
class Collector {
 public:
  explicit Collector(const Inference& inference) : inference_(inference) {
    Collect(inference.model().graph());
  }

  Proposals proposals;

 private:
  void Collect(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const Inference::NodeReport& report = inference_.report(node);
      for (const Condition& condition : report.requirements)
        Add({condition, Constraint::kRequired, &node});
      for (const Dim& size : report.wanted_nonzero)
        Add({{1, Condition::kAtMost, size}, Constraint::kNotEmpty, &node});
      if (report.certain_subgraph) Collect(*report.certain_subgraph);
    }
  }

  void Add(Constraint constraint) {
    Condition& condition = constraint.condition;
    if (!condition.a.is_exact() || !condition.b.is_exact() ||
        !seen_.emplace(condition, constraint.source).second)
      return;
    condition = inference_.constraints().Plain(condition);
    if (!condition.a.is_known() || !condition.b.is_known()) return;
    (constraint.is_assumed() ? proposals.not_empty : proposals.required).push_back(constraint);
  }

  const Inference& inference_;
  absl::flat_hash_set<std::pair<Condition, Constraint::Source>> seen_;
};

bool LearnAll(Constraints& constraints, const std::vector<Constraint>& proposed) {
  bool learned = false;
  for (const Constraint& constraint : proposed) learned |= constraints.Learn(constraint);
  // What was known of a symbol that has just been eliminated passes to its replacement.
  if (learned) {
    for (const Constraint& known : std::vector(constraints.list())) constraints.Learn(known);
  }
  return learned;
}

Status Assume(Constraints& constraints, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    const StatusOr<Condition> condition = ParseCondition(text, constraints);
    RETURN_IF_ERROR(Within(absl::StrCat("the assumption '", text, "'"), condition.status()));
    const Constraint constraint{*condition, Constraint::kUser};
    if (!Decide(constraints.Simplified(*condition)).value_or(true)) {
      return Invalid("the assumption '", text, "' can never hold");
    }
    LearnAll(constraints, {constraint});
    if (!Decide(constraints.Simplified(*condition))) constraints.Note(constraint);
  }
  return OkStatus();
}

// A saved model is right only under the assumptions that it lists, so they go on holding. One whose
// dims have since been pinned or renamed is passed over.
void AssumeRecorded(Constraints& constraints, const Model& model) {
  for (const std::string& text : RecordedAssumptions(model))
    Assume(constraints, {text}).IgnoreError();
}

StatusOr<std::vector<OperatorSignature>> ParseSignatures(const Model& model,
                                                         const std::vector<std::string>& texts) {
  std::vector<OperatorSignature> signatures;
  if (texts.empty()) return signatures;
  std::vector<std::string> unknown;
  ForEachNode(model.graph(), [&](const Node& node) {
    if (IsUnknownOperator(node) && !absl::c_linear_search(unknown, node.op().name()))
      unknown.push_back(node.op().name());
  });
  for (const std::string& text : texts) {
    StatusOr<OperatorSignature> signature = OperatorSignature::Parse(text);
    RETURN_IF_ERROR(Within(absl::StrCat("the signature '", text, "'"), signature.status()));
    if (!absl::c_linear_search(unknown, signature->op()))
      return NoSuchName("unknown operator", signature->op(), unknown);
    signatures.push_back(*std::move(signature));
  }
  return signatures;
}

}  // namespace

StatusOr<std::unique_ptr<Inference>> InferShapes(const Model& model, const Evaluator& evaluator,
                                                 const Assumptions& assumptions) {
  for (const Value* input : model.graph().inputs()) {
    const Type& type = input->declaration()->type;
    if (type.kind != Kind::kOther && type.dtype == DType::kUnknown) {
      return Invalid("the input '", input->name(), "' has no element type");
    }
  }
  const auto constraints = std::make_shared<Constraints>(model);
  RETURN_IF_ERROR(Assume(*constraints, assumptions.given));
  if (assumptions.not_empty) AssumeRecorded(*constraints, model);
  ASSIGN_OR_RETURN(const std::vector<OperatorSignature> signatures,
                   ParseSignatures(model, assumptions.signatures));
  bool assumed_not_empty = false;
  for (int round = 1;; ++round) {
    auto inference = std::make_unique<Inference>(model, constraints, evaluator, signatures);
    if (Status error = inference->FirstError(); !error.ok()) {
      // The model may be one that runs only on empty inputs.
      if (assumed_not_empty)
        return InferShapes(model, evaluator, {false, assumptions.given, assumptions.signatures});
      return error;
    }
    const Proposals proposals = Collector(*inference).proposals;
    if (round < kMaxRounds) {
      // Nothing is assumed while requirements may still make that needless.
      if (LearnAll(*constraints, proposals.required)) continue;
      if (assumptions.not_empty && LearnAll(*constraints, proposals.not_empty)) {
        assumed_not_empty = true;
        continue;
      }
    }
    for (const Constraint& unsolved : proposals.required) constraints->Note(unsolved);
    return inference;
  }
}

}  // namespace tenon::core
