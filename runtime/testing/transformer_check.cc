#include "runtime/testing/transformer_check.h"

#include "absl/strings/ascii.h"
#include "inference/engine/annotation.h"
#include "inference/engine/override_inputs.h"
#include "runtime/checking/compare_models.h"
#include "runtime/optimize.h"
#include "runtime/testing/canonical_text.h"
#include "transformers/pipeline/passes.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

Status CheckFresh(const Inference& inference) {
  const std::optional<Violation> violation = CheckFromScratch(inference);
  return violation ? absl::InternalError(ToString(*violation, false)) : OkStatus();
}

StatusOr<Analysis> Load(const TransformerCheck& check, std::string_view text) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, check.parse(text));
  return Analyze(std::move(model), check.options);
}

StatusOr<std::string> CanonicalTextOf(const TransformerCheck& check, std::string_view text) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Model> model, check.parse(text));
  RETURN_IF_ERROR(OverrideInputs(check.options.overrides, *model));
  return CanonicalText(*model);
}

Status CheckEachRollback(const TransformerCheck& check, std::string_view text) {
  ASSIGN_OR_RETURN(const Analysis analysis, Load(check, text));
  for (const Transformer* transformer : check.Transformers())
    RETURN_IF_ERROR(CheckRollbacks(*analysis.model, *analysis.inference, *transformer).status());
  return OkStatus();
}

// One thread, and every value compared with its fact.
StatusOr<std::unique_ptr<Session>> OpenPlainly(std::unique_ptr<Model> model,
                                               const Assumptions& assumptions) {
  return Session::Create(std::move(model), {.assumptions = assumptions,
                                            .pipeline = {.level = Level::kDisabled},
                                            .threads = 1,
                                            .check_shapes = true});
}

StatusOr<std::unique_ptr<Session>> OpenOriginal(const TransformerCheck& check,
                                                std::string_view text) {
  ASSIGN_OR_RETURN(std::unique_ptr<Model> original, check.parse(text));
  RETURN_IF_ERROR(OverrideInputs(check.options.overrides, *original));
  return OpenPlainly(std::move(original), check.options.assumptions);
}

Status CheckAgrees(const TransformerCheck& check, std::string_view text, const Session* after,
                   double declared_tolerance) {
  ASSIGN_OR_RETURN(const auto before, OpenOriginal(check, text));
  if (!std::ranges::equal(before->outputs(), after->outputs(), {}, &Session::Port::name,
                          &Session::Port::name))
    return Invalid("the rewrite changed the names of the outputs");
  ASSIGN_OR_RETURN(
      const Agreement agreement,
      CompareModels(before->AsRunnable(), {after->AsRunnable()},
                    {Tolerance::ForModels(check.tolerance, declared_tolerance), check.inputs}));
  return agreement.mismatch.empty() ? OkStatus()
                                    : Invalid("after the rewrite, ", agreement.mismatch);
}

Status CheckSaved(const TransformerCheck& check, std::string_view text, const Analysis& result,
                  double declared_tolerance) {
  ASSIGN_OR_RETURN(const std::string bytes,
                   ModelToBytes(*result.model, Annotated(*result.inference)));
  StatusOr<std::unique_ptr<Model>> saved = ParseModelBytes(bytes, check.read);
  RETURN_IF_ERROR(Within("the saved result does not load", saved.status()));
  if (!check.runs) return OkStatus();
  ASSIGN_OR_RETURN(const auto after, OpenPlainly(*std::move(saved), check.options.assumptions));
  return CheckAgrees(check, text, after.get(), declared_tolerance);
}

// That tests the built-in transformers as thoroughly as any other. `fresh` gets any difference
// between the facts after a rewrite and those inferred from scratch.
PipelineOptions Thorough(PipelineOptions pipeline, Status& fresh) {
  if (pipeline.check != Check::kShapes) pipeline.check = Check::kFull;
  pipeline.after_rewrite = [&](const Inference& inference) { fresh.Update(CheckFresh(inference)); };
  return pipeline;
}

bool NamesLowering(const PipelineOptions& pipeline) {
  return std::ranges::any_of(BuiltinPasses(), [&](const Pass& pass) {
    return pass.level == Level::kAll &&
           std::ranges::count(pipeline.only, pass.transformer.name) > 0;
  });
}

Status CheckBecomes(const TransformerCheck& check, std::string_view text,
                    std::string_view expected) {
  ASSIGN_OR_RETURN(const Analysis result, Load(check, text));
  Status fresh;
  PipelineOptions pipeline = Thorough(check.options.pipeline, fresh);
  pipeline.level = Level::kExtended;
  pipeline.fail_on_violation = true;
  ASSIGN_OR_RETURN(const PipelineReport report, Transform(result, pipeline));
  RETURN_IF_ERROR(fresh);
  if (!report.doubted.empty()) {
    const auto& [transformer, path, reason] = report.doubted[0];
    return Invalid("the rewrite of ", transformer, " at ", path, " was undone: ", reason);
  }
  if (const std::string actual = CanonicalText(*result.model); actual != expected)
    return Invalid("expected the graph\n", expected, "but got\n", actual);
  RETURN_IF_ERROR(CheckEachRollback(check, text));
  const Status saved = CheckSaved(check, text, result, report.tolerance);
  // With no rewrite, there is nothing that a run has to show.
  const bool is_unchanged = report.validated + report.not_validated == 0;
  return is_unchanged && absl::IsFailedPrecondition(saved) ? OkStatus() : saved;
}

}  // namespace

Status TransformerCheck::Rewrites(std::string_view before, std::string_view after) const {
  ASSIGN_OR_RETURN(const std::string original, CanonicalTextOf(*this, before));
  ASSIGN_OR_RETURN(const std::string expected, CanonicalTextOf(*this, after));
  if (original == expected) return Invalid("the two graphs are the same");
  return CheckBecomes(*this, before, expected);
}

Status TransformerCheck::Keeps(std::string_view text) const {
  ASSIGN_OR_RETURN(const std::string original, CanonicalTextOf(*this, text));
  return CheckBecomes(*this, text, original);
}

StatusOr<TransformerCheck::Verdict> TransformerCheck::Examine(std::string_view text) const {
  Verdict verdict;
  Status fresh;
  SessionOptions thorough = options;
  thorough.threads = 1;
  thorough.check_shapes = true;
  PipelineOptions& pipeline = thorough.pipeline = Thorough(options.pipeline, fresh);
  pipeline.fail_on_violation = false;
  pipeline.on_outcome = [&](const Transformer& transformer, const Node&, const Outcome& outcome) {
    const bool only_tidies_up =
        transformer.name == "DeadCodeElimination" && transformer.name != pipeline.only[0];
    verdict.rewrote |= outcome.rewrote && !only_tidies_up;
  };
  pipeline.on_violation = [&](const Violation& violation) {
    if (!violation.refutes() || !verdict.problem.empty()) return;
    verdict = {true, ToString(violation, false),
               violation.invariant == Violation::Invariant::kFacts ||
                   violation.invariant == Violation::Invariant::kValues};
  };
  const auto is_open = [&] { return verdict.rewrote && verdict.problem.empty(); };
  Status compared;
  if (NamesLowering(pipeline)) {
    pipeline.level = Level::kAll;
    ASSIGN_OR_RETURN(std::unique_ptr<Model> model, parse(text));
    RETURN_IF_ERROR(OpenOriginal(*this, text).status());
    const auto lowered = Session::Create(std::move(model), thorough);
    compared = lowered.status();
    if (lowered.ok() && is_open())
      compared = CheckAgrees(*this, text, lowered->get(), (*lowered)->report().tolerance);
  } else {
    ASSIGN_OR_RETURN(const Analysis result, Load(*this, text));
    ASSIGN_OR_RETURN(const PipelineReport report, Transform(result, pipeline));
    if (is_open()) compared = CheckSaved(*this, text, result, report.tolerance);
    verdict.rewrote |= !report.doubted.empty();
  }
  // What could not be run shows no fault.
  if (absl::IsInvalidArgument(compared) || absl::IsInternal(compared)) fresh.Update(compared);
  if (verdict.problem.empty() && !fresh.ok()) verdict = {true, std::string(fresh.message()), true};
  if (verdict.problem.empty() || !runs) return verdict;
  // A transformer may do anything to a model that gives no result.
  const StatusOr<std::unique_ptr<Session>> original = OpenOriginal(*this, text);
  if (absl::IsUnimplemented(original.status())) return verdict;
  RETURN_IF_ERROR(original.status());
  const Status ran = CompareModels((*original)->AsRunnable(), {}, {.given = inputs}).status();
  if (!absl::IsInternal(ran)) RETURN_IF_ERROR(Within("the model does not run", ran));
  return verdict;
}

std::vector<const Transformer*> TransformerCheck::Transformers() const {
  std::vector<const Transformer*> all;
  for (const Transformer& transformer : options.pipeline.extra) all.push_back(&transformer);
  for (const Pass& pass : BuiltinPasses()) all.push_back(&pass.transformer);
  std::erase_if(all, [&](const Transformer* transformer) {
    return std::ranges::count(options.pipeline.only, transformer->name) == 0;
  });
  return all;
}

std::string WithHeader(std::string_view text, int opset, const std::vector<std::string>& domains) {
  std::string_view start = absl::StripLeadingAsciiWhitespace(text);
  while (start.starts_with('#') && start.find('\n') != std::string_view::npos)
    start = absl::StripLeadingAsciiWhitespace(start.substr(start.find('\n')));
  if (start.starts_with('<')) return std::string(text);
  std::string header = absl::StrCat("<ir_version: 10, opset_import: [\"\" : ", opset);
  for (const std::string& domain : domains) absl::StrAppend(&header, ", \"", domain, "\" : 1");
  return absl::StrCat(header, "]>\n", text);
}

StatusOr<int> CheckRollbacks(Model& model, Inference& inference, const Transformer& transformer) {
  ASSIGN_OR_RETURN(const std::string saved, ModelToBytes(model, Annotated(inference)));
  const std::string canonical = CanonicalText(model);
  const Checker checker(inference, Check::kTouched);
  Transaction transaction(model, inference);
  std::vector<const Node*> nodes;
  ForEachNode(model.graph(), [&](const Node& node) { nodes.push_back(&node); });
  int rewrites = 0;
  for (const Node* node : nodes) {
    if (!IsCandidate(*node, transformer, inference)) continue;
    Rewriter rewriter(transaction, *node);
    if (!transformer.apply(*node, rewriter).rewrote) continue;
    ++rewrites;
    (void)checker.Settle(transaction);
    transaction.Rollback();
    const std::string where = absl::StrCat("after undoing ", transformer.name, " at ", Path(*node));
    ASSIGN_OR_RETURN(const std::string now, ModelToBytes(model, Annotated(inference)));
    if (now != saved || CanonicalText(model) != canonical)
      return absl::InternalError(absl::StrCat(where, ", the model is\n", CanonicalText(model)));
    RETURN_IF_ERROR(Within(where, CheckFresh(inference)));
  }
  return rewrites;
}

}  // namespace tenon::core
