#include "tools/cli/analysis.h"

#include <set>

#include "absl/strings/str_join.h"
#include "graph/spelling.h"
#include "inference/annotation.h"
#include "runtime/kernel_evaluator.h"
#include "tools/cli/progress.h"

namespace tenon::core::cli {

StatusOr<Analysis> Analyze(const Arguments& arguments, const ReadOptions& options) {
  ShowProgress("reading the model");
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ReadModel(arguments.model, options));
  StatusOr<Analysis> analysis = Analyze(std::move(model), arguments);
  if (!analysis.ok()) return BlameOverrides(analysis.status(), arguments);
  const std::vector<std::string> stale = FindStaleDeclarations(*analysis->inference);
  if (!stale.empty()) {
    PrintWarning(stale.size() == 1
                     ? stale[0]
                     : absl::StrCat(stale[0], " (and ",
                                    Count(std::ssize(stale) - 1, "more stale declaration"), ")"));
  }
  return analysis;
}

StatusOr<Analysis> Analyze(std::unique_ptr<Model> model, const Arguments& arguments) {
  ShowProgress("inferring shapes");
  RETURN_IF_ERROR(ApplyOverrides(arguments.session.overrides, *model));
  ASSIGN_OR_RETURN(std::unique_ptr<Inference> inference,
                   InferShapes(*model, KernelEvaluator(), arguments.session.assumptions));
  return Analysis{std::move(model), std::move(inference)};
}

Status BlameOverrides(const Status& error, const Arguments& arguments) {
  const InputOverrides& overrides = arguments.session.overrides;
  if (overrides.dims.empty() && overrides.shapes.empty()) return error;
  const StatusOr<std::unique_ptr<Model>> model =
      ReadModel(arguments.model, {.require_weights = false});
  if (!model.ok()) return error;
  const Assumptions none{.not_empty = false,
                         .signatures = arguments.session.assumptions.signatures};
  const StatusOr<std::unique_ptr<Inference>> open = InferShapes(**model, KernelEvaluator(), none);
  if (!open.ok() ||
      !ApplyOverrides({.shapes = overrides.shapes, .dims = overrides.dims}, **model).ok())
    return error;

  const Constraints& constraints = (*open)->constraints();
  std::map<int, int64_t> pinned;
  for (const Value* input : (*model)->graph().inputs()) {
    for (int axis = 0; axis < (*open)->fact(input).rank(); ++axis) {
      const int64_t size = input->declaration()->type.shape->at(axis).size;
      if (size >= 0 && constraints.SymbolAt(*input, axis) >= 0)
        pinned[constraints.SymbolAt(*input, axis)] = size;
    }
  }
  for (const Constraint& constraint : constraints.list()) {
    std::set<std::string> sizes;
    const auto value_of = [&](const Symbol& symbol) -> std::optional<int64_t> {
      if (!pinned.contains(symbol.input)) return std::nullopt;
      sizes.insert(absl::StrCat(symbol.name, " = ", pinned[symbol.input]));
      return pinned[symbol.input];
    };
    if (Holds(constraint.condition, value_of).value_or(true)) continue;
    return Invalid(Path(*constraint.node), " requires ", ToString(constraint.condition),
                   ", but the options set ", absl::StrJoin(sizes, " and "));
  }
  return error;
}

InputOverrides CarryOverrides(const InputOverrides& overrides, const Analysis& from,
                              const Model& to) {
  InputOverrides carried{.freeze_initializers = overrides.freeze_initializers};
  if (overrides.shapes.empty() && overrides.dims.empty()) return carried;
  for (const Value* input : from.model->graph().inputs()) {
    const std::optional<std::vector<TypeDim>>& shape = input->declaration()->type.shape;
    if (shape && std::ranges::count(to.graph().inputs(), input->name(), &Value::name) > 0)
      carried.shapes.emplace_back(input->name(), *shape);
  }
  return carried;
}

StatusOr<const Value*> FindTensor(const Model& model, std::string_view name) {
  // The main graph's come first, should a subgraph use the same name.
  std::vector<const Value*> values;
  for (int id = 0; id < model.num_values(); ++id) {
    const Value& value = model.value(id);
    if (!value.name().empty() && !value.graph().is_callee()) values.push_back(&value);
  }
  std::ranges::stable_partition(values, [](const Value* value) { return !value->graph().owner(); });
  ASSIGN_OR_RETURN(const Value* const* found, FindByName("tensor", name, values, &Value::name));
  return *found;
}

Rows CompareCensuses(const Census& before, const Census& after) {
  std::map<std::string, std::pair<int, int>> counts;
  for (const auto& [op, count] : before.ops) counts[op].first = count;
  for (const auto& [op, count] : after.ops) counts[op].second = count;
  Rows rows = {{"", "before", "after"}};
  for (const auto& [op, count] : counts) {
    if (count.first != count.second)
      rows.push_back({op, absl::StrCat(count.first), absl::StrCat(count.second)});
  }
  rows.push_back({"all nodes", absl::StrCat(before.nodes), absl::StrCat(after.nodes)});
  rows.push_back({"weights", FormatBytes(before.weight_bytes), FormatBytes(after.weight_bytes)});
  return rows;
}

Rows OutputRows(const Inference& inference) {
  const Graph& graph = inference.model().graph();
  Rows rows;
  for (int i = 0; i < graph.num_results(); ++i)
    rows.push_back({graph.notes().outputs[i].name, ToString(inference.fact(graph.result(i)))});
  return rows;
}

Rows InputRows(const Inference& inference) {
  Rows rows;
  for (const Value* input : inference.model().graph().inputs())
    rows.push_back({input->name(), ToString(inference.fact(input))});
  return rows;
}

Rows ConstraintRows(const Constraints& constraints, bool assumed) {
  Rows rows;
  for (const Constraint& constraint : constraints.list()) {
    if (constraint.is_assumed() != assumed) continue;
    rows.push_back(
        {ToString(constraint.condition), constraint.node ? "for " + Path(*constraint.node) : ""});
  }
  return rows;
}

Status Save(const Analysis& analysis, const Arguments& arguments, bool keep_constant_nodes) {
  ShowProgress("writing the model");
  RecordAssumptions(analysis.inference->constraints(), *analysis.model);
  WriteOptions options = Annotated(*analysis.inference);
  options.keep_constant_nodes = keep_constant_nodes;
  return WriteModel(*analysis.model, arguments.output, options);
}

}  // namespace tenon::core::cli
