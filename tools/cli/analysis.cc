#include "tools/cli/analysis.h"

#include "inference/annotation.h"
#include "runtime/kernel_evaluator.h"

namespace tenon::cli {

StatusOr<Analysis> Analyze(const Arguments& arguments, const ReadOptions& options) {
  Analysis analysis;
  ASSIGN_OR_RETURN(analysis.model, ReadModel(arguments.model, options));
  RETURN_IF_ERROR(ApplyOverrides(arguments.session.overrides, *analysis.model));
  ASSIGN_OR_RETURN(analysis.inference,
                   InferShapes(*analysis.model, KernelEvaluator(), arguments.session.assumptions));
  const std::vector<std::string> stale = FindStaleDeclarations(*analysis.inference);
  if (!stale.empty()) {
    PrintWarning(stale.size() == 1
                     ? stale[0]
                     : absl::StrCat(stale[0], " (and ",
                                    Count(std::ssize(stale) - 1, "more stale declaration"), ")"));
  }
  return analysis;
}

Rows ConstraintRows(const Constraints& constraints, bool assumed) {
  Rows rows;
  for (const Constraint& constraint : constraints.list()) {
    if (constraint.is_assumed() != assumed) continue;
    rows.push_back({ToString(constraint.condition),
                    constraint.node ? "for " + Path(*constraint.node) : "as asked"});
  }
  return rows;
}

Status Save(const Analysis& analysis, const Arguments& arguments, bool keep_constant_nodes) {
  RecordAssumptions(analysis.inference->constraints(), *analysis.model);
  WriteOptions options = Annotated(*analysis.inference);
  options.keep_constant_nodes = keep_constant_nodes;
  return WriteModel(*analysis.model, arguments.output, options);
}

}  // namespace tenon::cli
