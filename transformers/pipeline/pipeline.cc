#include "transformers/pipeline/pipeline.h"

#include <chrono>
#include <numeric>

#include "absl/algorithm/container.h"
#include "graph/onnx/referenced_names.h"
#include "transformers/checker/structure.h"
#include "transformers/pipeline/cycle_breaker.h"
#include "transformers/pipeline/empty_scan_outputs.h"
#include "transformers/pipeline/half_rounding.h"
#include "transformers/pipeline/referenced_values.h"
#include "transformers/pipeline/selection.h"
#include "transformers/pipeline/worklist.h"
#include "transformers/rewriting/rewriter.h"

namespace tenon::core {
namespace {

// The worklist follows a rewrite to its neighbours only, so longer patterns take another sweep.
constexpr int kMaxSweeps = 10;
// Beyond this many rewrites for each node of the model, a transformer is going in circles. One of
// the application's is suspected of that sooner.
constexpr int64_t kMaxRewritesPerNode = 20;
constexpr int64_t kUsualRewritesPerNode = 2;
// How many rounds of turns a cycle may span.
constexpr int64_t kCycleRounds = 4;

Violation Misconduct(std::string problem) {
  return {Violation::Invariant::kConduct, std::move(problem)};
}

bool AddsOrRemovesChangedOperator(const Transaction& transaction) {
  using Action = Editor::Edit::Action;
  return absl::c_any_of(transaction.edits(), [](const Editor::Edit& edit) {
    return (edit.action == Action::kLink || edit.action == Action::kUnlink) &&
           edit.node->op().may_have_changed();
  });
}

class Pipeline {
 public:
  Pipeline(Model& model, Inference& inference, const PipelineOptions& options, Selection selection,
           ValueChecker* values)
      : options_(options),
        inference_(inference),
        transaction_(model, inference),
        checker_(inference, options.check),
        values_(values),
        selection_(std::move(selection)),
        transformers_(selection_.transformers),
        worklist_(transformers_, inference),
        num_nodes_(model.num_nodes() + 10),
        limit_(options.stop_after),
        last_rounds_(transformers_.size(), INT32_MIN) {
    for (const Transformer* transformer : transformers_)
      report_.passes.push_back({transformer->name});
    // A model of level all is only run.
    if (options.level != Level::kAll) referenced_ = ReferencedNames(model);
  }

  StatusOr<PipelineReport> Run() {
    if (options_.on_start) options_.on_start();
    while (!RunToTheEnd() || cycles_.ReadmitNext() || !CheckWholeModel()) {
      Restart();
      RETURN_IF_ERROR(error_);
    }
    for (const auto& [opponent, winner] : cycles_.opponents()) {
      report_.stood_down.push_back(
          {report_.passes[opponent].name, "",
           absl::StrCat("it undoes what ", report_.passes[winner].name, " does")});
    }
    if (!transformers_.empty()) transaction_.ReleaseUnused();
    return std::move(report_);
  }

 private:
  void Restart() {
    transaction_.RollbackAll();
    // What only lost precision will be found again.
    std::erase_if(report_.violations, [](const Violation& v) { return !v.refutes(); });
    for (PassReport& pass : report_.passes) pass.rewrites = 0;
    report_.validated = report_.not_validated = 0;
    report_.tolerance = 0;
    report_.doubted.clear();
    history_.clear();
    absl::c_fill(last_rounds_, INT32_MIN);
    worklist_ = Worklist(transformers_, inference_);
    undone_.clear();
    if (options_.on_restart) options_.on_restart();
  }

  int64_t rewrites() const { return std::ssize(history_); }

  // These give false when a violation or a cycle calls for going back to the start.

  bool RunToTheEnd() {
    return absl::c_all_of(selection_.stages, [&](const auto& stage) { return Settle(stage); });
  }

  // If the results differ, bisects for the rewrite after which they first do.
  bool CheckWholeModel() {
    if (!values_ || history_.empty() ||
        (options_.check != Check::kNumeric && options_.inputs.empty()))
      return true;
    const double tolerance = report_.tolerance;
    const StatusOr<std::string> mismatch = values_->CompareWithOriginal(tolerance, false);
    if (absl::IsInvalidArgument(mismatch.status())) error_ = mismatch.status();
    report_.compared = mismatch.ok();
    report_.not_compared = mismatch.status().message();
    if (!mismatch.ok() || mismatch->empty()) return error_.ok();
    const auto history = history_;
    int64_t bad = rewrites();
    for (int64_t good = 0; bad - good > 1;) {
      Restart();
      limit_ = std::midpoint(good, bad);
      const bool ended = RunToTheEnd();
      const int64_t made = std::exchange(limit_, options_.stop_after);
      if (!ended) return false;
      (values_->CompareWithOriginal(tolerance, true).value_or("").empty() ? good : bad) = made;
    }
    const auto [pass, root] = history[bad - 1];
    return Blame(
        pass,
        {.invariant = Violation::Invariant::kValues,
         .problem = "the whole model first differs after this rewrite; in the end, " + *mismatch,
         .path = Path(*root)});
  }

  // Runs these transformers until none has anything left to do.
  bool Settle(absl::Span<const size_t> stage) {
    // No cycle spans two stages.
    round_ += kCycleRounds;
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      const int64_t at_start = rewrites();
      worklist_.AddAll(transaction_.model().graph());
      for (int64_t before = -1; before != rewrites();) {
        before = rewrites();
        ++round_;
        for (const size_t pass : stage) {
          if (transformers_[pass] && !cycles_.IsDown(pass) && !Drain(pass)) return false;
        }
      }
      if (rewrites() == at_start) break;
    }
    return true;
  }

  bool Drain(size_t pass) {
    const auto start = std::chrono::steady_clock::now();
    const int64_t inferred = inference_.nodes_inferred();
    const int64_t at_start = rewrites();
    bool going = true;
    for (const Node* node = nullptr;
         going && rewrites() < limit_ && (node = worklist_.Next(pass));) {
      if (!IsCandidate(*node, *transformers_[pass], inference_)) continue;
      if (undone_.empty() || !undone_.contains({pass, node})) going = Attempt(pass, *node);
    }
    if (going && rewrites() != at_start && options_.check == Check::kFull) {
      if (std::optional<Violation> violation = CheckFromScratch(inference_))
        going = Blame(pass, *std::move(violation));
    }
    PassReport& report = report_.passes[pass];
    report.nodes_reinferred += inference_.nodes_inferred() - inferred;
    report.milliseconds +=
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (going && rewrites() != at_start && options_.after_turn)
      options_.after_turn(*transformers_[pass], inference_);
    return going;
  }

  bool Attempt(size_t pass, const Node& node) {
    std::optional<Violation> violation = Apply(pass, node);
    if (!violation && transaction_.is_empty()) return true;
    if (!violation && AddsOrRemovesChangedOperator(transaction_)) {
      Withdraw(pass, node, "it needs an operator that may have changed in the model's opset");
      return true;
    }
    if (!violation) violation = checker_.Settle(transaction_);
    if (violation && !violation->refutes() && !options_.conversions.empty()) violation.reset();
    if (!violation && LosesReferencedValue(transaction_, referenced_)) {
      Withdraw(pass, node, "a quantization annotation or a training graph needs what it removes");
      return true;
    }
    if (!violation && SkipsHalfRounding(transaction_)) {
      Withdraw(pass, node, "runtimes would no longer round the integers that are cast to float16");
      return true;
    }
    if (violation && violation->may_be_in_dead_code && transformers_[pass]->reveals_shapes) {
      Withdraw(pass, node, "it would show that a branch or a loop body cannot succeed");
      return true;
    }
    if (!violation && HasOverrun(pass)) {
      if (NoteCycle(pass)) return false;
      violation = Misconduct("its rewrites do not reach a fixed point");
    }
    if (violation && values_)
      violation->reproducer = values_->Reproduce(*violation, transaction_, node);
    ValueVerdict verdict =
        violation ? ValueVerdict{.kind = ValueVerdict::kRefuted, .violation = std::move(violation)}
                  : CheckValues(pass);
    if (verdict.violation) {
      transaction_.Rollback();
      undone_.emplace(pass, &node);
      if (verdict.violation->path.empty()) verdict.violation->path = Path(node);
      return Blame(pass, *std::move(verdict.violation));
    }
    if (verdict.kind == ValueVerdict::kDoubted) {
      Withdraw(pass, node, verdict.reason);
      report_.doubted.push_back({transformers_[pass]->name, Path(node), verdict.reason});
    } else if (ChangesEmptyScanOutput(transaction_)) {
      Withdraw(pass, node, "a Loop that makes no trip would give another shape");
    } else {
      Commit(pass, node, verdict);
    }
    return true;
  }

  ValueVerdict CheckValues(size_t pass) {
    if (!values_ || options_.check == Check::kOff || options_.check == Check::kShapes)
      return {ValueVerdict::kNotValidated, "values are not checked"};
    const bool is_quick = pass >= selection_.num_extra && options_.check == Check::kTouched;
    return values_->Check(transaction_, *transformers_[pass], checker_.requirements(),
                          is_quick ? Effort::kQuick : Effort::kThorough);
  }

  void Commit(size_t pass, const Node& node, const ValueVerdict& verdict) {
    ++(verdict.kind == ValueVerdict::kValidated ? report_.validated : report_.not_validated);
    ++report_.passes[pass].rewrites;
    report_.tolerance = std::max(report_.tolerance, transaction_.tolerance());
    history_.emplace_back(pass, &node);
    last_rounds_[pass] = round_;
    worklist_.AddTouched(transaction_);
    transaction_.Commit();
    if (options_.on_outcome)
      options_.on_outcome(*transformers_[pass], node, {true, verdict.reason});
    if (options_.after_rewrite) options_.after_rewrite(inference_);
  }

  bool IsSuspectedOfCycling(size_t pass) const {
    return pass < selection_.num_extra && !cycles_.CyclesAlone(pass);
  }

  bool HasOverrun(size_t pass) const {
    return report_.passes[pass].rewrites >=
           num_nodes_ * (IsSuspectedOfCycling(pass) ? kUsualRewritesPerNode : kMaxRewritesPerNode);
  }

  // Gives false unless one of the application's transformers may be in a cycle with others.
  bool NoteCycle(size_t pass) {
    std::set<size_t> active = {pass};
    for (size_t other = 0; other < transformers_.size(); ++other) {
      if (last_rounds_[other] > round_ - kCycleRounds) active.insert(other);
    }
    const size_t winner = pass < selection_.num_extra ? pass : *active.begin();
    if (!IsSuspectedOfCycling(winner)) return false;
    active.erase(winner);
    cycles_.NoteCycle(winner, active);
    transaction_.Rollback();
    return true;
  }

  // Undoes a rewrite that is no violation, as if its transformer had declined.
  void Withdraw(size_t pass, const Node& node, std::string_view reason) {
    transaction_.Rollback();
    undone_.emplace(pass, &node);
    if (options_.on_outcome) options_.on_outcome(*transformers_[pass], node, Decline(reason));
  }

  std::optional<Violation> Apply(size_t pass, const Node& node) {
    const Transformer& transformer = *transformers_[pass];
    Rewriter rewriter(transaction_, node, options_.level);
    try {
      const Outcome outcome = transformer.apply(node, rewriter);
      if (!outcome.rewrote && transaction_.is_empty() && options_.on_outcome)
        options_.on_outcome(transformer, node, outcome);
      if (outcome.rewrote || transaction_.is_empty()) return std::nullopt;
      return Misconduct("it edited the graph and then declined");
    } catch (const std::exception& error) {
      return Misconduct(absl::StrCat("it threw an exception: ", error.what()));
    } catch (...) {
      return Misconduct("it threw something that is not a std::exception");
    }
  }

  bool Blame(size_t pass, Violation violation) {
    violation.transformer = transformers_[pass]->name;
    const bool refutes = violation.refutes();
    if (refutes) transformers_[pass] = nullptr;
    if (options_.on_violation) options_.on_violation(violation);
    if (options_.fail_on_violation) error_ = absl::AbortedError(ToString(violation, false));
    report_.violations.push_back(std::move(violation));
    return !refutes && error_.ok();
  }

  const PipelineOptions& options_;
  Inference& inference_;
  Transaction transaction_;
  const Checker checker_;
  ValueChecker* const values_;
  const Selection selection_;
  std::vector<const Transformer*> transformers_;  // null once refuted
  Worklist worklist_;
  absl::flat_hash_set<std::pair<size_t, const Node*>> undone_;  // not to be tried again
  absl::flat_hash_set<std::string> referenced_;
  const int64_t num_nodes_;
  int64_t limit_;                                        // on the number of rewrites
  std::vector<std::pair<size_t, const Node*>> history_;  // the transformer and root of each
  int64_t round_ = 0;                                    // of turns
  std::vector<int64_t> last_rounds_;                     // in which each transformer rewrote
  CycleBreaker cycles_;
  Status error_;
  PipelineReport report_;
};

}  // namespace

void PipelineReport::Append(const PipelineReport& later) {
  for (const PassReport& pass : later.passes) {
    auto sum = std::ranges::find(passes, pass.name, &PassReport::name);
    if (sum == passes.end()) sum = passes.insert(sum, {pass.name});
    sum->rewrites += pass.rewrites;
    sum->nodes_reinferred += pass.nodes_reinferred;
    sum->milliseconds += pass.milliseconds;
  }
  absl::c_copy(later.violations, std::back_inserter(violations));
  absl::c_copy(later.doubted, std::back_inserter(doubted));
  absl::c_copy(later.stood_down, std::back_inserter(stood_down));
  validated += later.validated;
  not_validated += later.not_validated;
  tolerance = std::max(tolerance, later.tolerance);
  compared |= later.compared;
  if (not_compared.empty()) not_compared = later.not_compared;
}

bool IsCandidate(const Node& node, const Transformer& transformer, const Inference& inference) {
  if (!transformer.roots.empty() && !absl::c_linear_search(transformer.roots, node.op().name()))
    return false;
  if (node.op().may_have_changed()) return false;
  return node.is_used() ? !inference.fact(node.output(0)).is_never() : transformer.takes_unused;
}

StatusOr<PipelineReport> RunPipeline(Model& model, Inference& inference,
                                     const PipelineOptions& options, ValueChecker* values) {
  ASSIGN_OR_RETURN(Selection selection, Select(options, model));
  // A fault that the model came with must never be blamed on a transformer.
  if (options.check != Check::kOff) {
    RETURN_IF_ERROR(CheckStructure(model));
    RETURN_IF_ERROR(inference.FirstError());
  }
  return Pipeline(model, inference, options, std::move(selection), values).Run();
}

}  // namespace tenon::core
