#include "inference/engine/infer_shapes.h"

#include "absl/algorithm/container.h"
#include "graph/base/name_lookup.h"
#include "inference/constraints/parse_condition.h"
#include "inference/engine/annotation.h"
#include "inference/engine/proposals.h"

namespace tenon::core {
namespace {

// What one round learns makes more shapes exact in the next. Real models need a few.
constexpr int kMaxRounds = 24;
// Each takes an inference of the whole model.
constexpr int kMaxRefutations = 8;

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

// A saved model is right only under the assumptions that it lists, so they go on holding. One that
// names a dim which the model no longer has is passed over.
void AssumeRecorded(Constraints& constraints, const Model& model) {
  for (const std::string& text : RecordedAssumptions(model))
    Assume(constraints, {text}).IgnoreError();
}

StatusOr<std::vector<UserSignature>> ParseSignatures(const Model& model,
                                                     const std::vector<std::string>& texts) {
  std::vector<UserSignature> signatures;
  if (texts.empty()) return signatures;
  std::vector<std::string> unknown;
  ForEachNode(model.graph(), [&](const Node& node) {
    if (IsUnknownOperator(node) && !absl::c_linear_search(unknown, node.op().name()))
      unknown.push_back(node.op().name());
  });
  for (const std::string& text : texts) {
    StatusOr<UserSignature> signature = UserSignature::Parse(text);
    RETURN_IF_ERROR(Within(absl::StrCat("the signature '", text, "'"), signature.status()));
    if (!absl::c_linear_search(unknown, signature->op()))
      return NoSuchName("unknown operator", signature->op(), unknown);
    signatures.push_back(*std::move(signature));
  }
  return signatures;
}

// Infers a model in rounds, and learns from each what it can about the inputs' dims.
class Solver {
 public:
  Solver(const Model& model, const Evaluator& evaluator, std::vector<UserSignature> signatures,
         const Constraints& constraints)
      : model_(model),
        evaluator_(evaluator),
        signatures_(std::move(signatures)),
        constraints_(std::make_shared<Constraints>(constraints)) {}

  // `learn_more` is called once the requirements yield nothing new, and says whether it has learned
  // something. The rounds end at a failure.
  std::unique_ptr<Inference> Solve(bool (Solver::*learn_more)(const Proposals&) = nullptr) {
    for (int round = 1;; ++round) {
      auto inference = std::make_unique<Inference>(model_, constraints_, evaluator_, signatures_);
      if (inference->FirstFailure()) return inference;
      const Proposals proposals(*inference);
      if (round < kMaxRounds && (LearnAll(*constraints_, proposals.required()) ||
                                 (learn_more && (this->*learn_more)(proposals))))
        continue;
      for (const Constraint& unsolved : proposals.required()) constraints_->Note(unsolved);
      return inference;
    }
  }

  bool Prove(const Proposals& proposals) {
    return LearnAll(*constraints_, proposals.Limits()) || RefuteZeros(proposals);
  }

  bool Guess(const Proposals& proposals) { return LearnAll(*constraints_, proposals.Guesses()); }

 private:
  // A dim is required not to be 0 if some node cannot succeed when it is.
  bool RefuteZeros(const Proposals& proposals) {
    for (const int symbol : proposals.WantedNonzero()) {
      if (tried_.size() >= kMaxRefutations || absl::c_linear_search(tried_, symbol)) continue;
      tried_.push_back(symbol);
      const Dim dim = constraints_->Plain(symbol);
      Solver empty(model_, evaluator_, signatures_, *constraints_);
      if (!LearnAll(*empty.constraints_, {{{dim, Condition::kEqual, 0}, Constraint::kUser}}))
        continue;
      const Node* failing = empty.Solve()->FirstFailure();
      if (failing &&
          LearnAll(*constraints_, {{{1, Condition::kAtMost, dim}, Constraint::kRequired, failing}}))
        return true;
    }
    return false;
  }

  const Model& model_;
  const Evaluator& evaluator_;
  std::vector<UserSignature> signatures_;
  std::shared_ptr<Constraints> constraints_;
  std::vector<int> tried_;  // the symbols that have been set to 0
};

// A model with a node that runs only on empty inputs is a mistake, and onnxruntime does not load
// it.
Status RequireFullInputs(const Inference& inference) {
  Status status;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    if (!inference.report(node).failure_unless_empty.ok() && inference.AlwaysRuns(node.graph()))
      status.Update(inference.DescribeFailure(node));
  });
  return status;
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
  Constraints constraints(model, assumptions.share_names);
  RETURN_IF_ERROR(Assume(constraints, assumptions.given));
  AssumeRecorded(constraints, model);
  ASSIGN_OR_RETURN(std::vector<UserSignature> signatures,
                   ParseSignatures(model, assumptions.signatures));
  std::unique_ptr<Inference> inference =
      Solver(model, evaluator, std::move(signatures), constraints).Solve(&Solver::Prove);
  RETURN_IF_ERROR(RequireFullInputs(*inference));
  RETURN_IF_ERROR(inference->FirstError());
  return inference;
}

std::unique_ptr<Inference> InferAssuming(const Inference& inference,
                                         const std::vector<Constraint>& assumptions) {
  Constraints constraints = inference.constraints();
  LearnAll(constraints, assumptions);
  std::unique_ptr<Inference> sharper =
      Solver(inference.model(), inference.evaluator(), inference.signatures(), constraints).Solve();
  return sharper->FirstFailure() ? nullptr : std::move(sharper);
}

std::unique_ptr<Inference> InferWithGuesses(const Inference& inference) {
  Constraints constraints = inference.constraints();
  if (!LearnAll(constraints, Proposals(inference).Guesses())) return nullptr;
  std::unique_ptr<Inference> guessed =
      Solver(inference.model(), inference.evaluator(), inference.signatures(), constraints)
          .Solve(&Solver::Guess);
  // The model may be one that runs only on empty inputs.
  return guessed->FirstFailure() ? nullptr : std::move(guessed);
}

}  // namespace tenon::core
