#include "runtime/optimize.h"

#include <set>

#include "absl/strings/str_join.h"
#include "graph/base/name_lookup.h"
#include "inference/engine/annotation.h"
#include "inference/engine/override_inputs.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/execution/kernel_evaluator.h"

namespace tenon::core {

StatusOr<Analysis> Analyze(std::unique_ptr<Model> model, const SessionOptions& options) {
  RETURN_IF_ERROR(OverrideInputs(options.overrides, *model));
  ASSIGN_OR_RETURN(std::unique_ptr<Inference> inference,
                   InferShapes(*model, KernelEvaluator(), options.assumptions));
  return Analysis{std::move(model), std::move(inference)};
}

StatusOr<PipelineReport> Transform(const Analysis& analysis, PipelineOptions options) {
  options.level = std::min(options.level, Level::kExtended);
  return RunCheckedPipeline(*analysis.model, *analysis.inference, options);
}

Status BlameOverrides(const Status& error, const SessionOptions& options,
                      absl::FunctionRef<StatusOr<std::unique_ptr<Model>>()> read_again) {
  const InputOverrides& overrides = options.overrides;
  if (overrides.dims.empty() && overrides.shapes.empty()) return error;
  const StatusOr<std::unique_ptr<Model>> model = read_again();
  if (!model.ok()) return error;
  const Assumptions none{.signatures = options.assumptions.signatures};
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
    if (constraint.is_assumed() || Holds(constraint.condition, value_of).value_or(true)) continue;
    return Invalid(Path(*constraint.node), " requires ", ToString(constraint.condition),
                   ", but the options set ", absl::StrJoin(sizes, " and "));
  }
  return error;
}

StatusOr<const Value*> FindTensor(const Model& model, std::string_view name) {
  const Graph& graph = model.graph();
  // A rewrite may have put a value of another name in an output's place.
  for (int i = 0; i < graph.num_results(); ++i) {
    if (graph.notes().outputs[i].name == name) return graph.result(i);
  }
  for (const Value* input : graph.inputs()) {
    if (input->name() == name) return input;
  }
  // The main graph's come first, should a subgraph use the same name.
  std::vector<const Value*> values;
  for (int id = 0; id < model.num_values(); ++id) {
    const Value& value = model.value(id);
    const bool is_gone =
        value.producer() ? value.producer()->is_removed() : value.is_constant() && !value.tensor();
    if (!is_gone && !value.name().empty() && !value.graph().is_callee()) values.push_back(&value);
  }
  std::ranges::stable_partition(values, [](const Value* value) { return !value->graph().owner(); });
  ASSIGN_OR_RETURN(const Value* const* found, FindByName("tensor", name, values, &Value::name));
  return *found;
}

WriteOptions PrepareToSave(const Analysis& analysis, bool keep_constant_nodes) {
  RecordAssumptions(analysis.inference->constraints(), *analysis.model);
  WriteOptions options = Annotated(*analysis.inference);
  options.keep_constant_nodes = keep_constant_nodes;
  return options;
}

}  // namespace tenon::core
