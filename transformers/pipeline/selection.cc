#include "transformers/pipeline/selection.h"

#include "absl/algorithm/container.h"
#include "graph/base/name_lookup.h"
#include "graph/onnx/standard_functions.h"
#include "transformers/pipeline/passes.h"

namespace tenon::core {
namespace {

// A transformer with a misspelt root would silently never run. Other domains are open-ended.
Status CheckRoots(const Transformer& transformer, const Model& model) {
  for (const std::string& root : transformer.roots) {
    if (root.find('.') != std::string::npos || FindSchema("", root, kLastOpset) ||
        FindSchema("", root, model.opset()))
      continue;
    std::vector<std::string> known;
    for (const StandardOperator& standard : ListStandardOperators()) known.push_back(standard.name);
    ForEachNode(model.graph(), [&](const Node& node) { known.push_back(node.op().name()); });
    if (absl::c_linear_search(known, root)) continue;
    return Within(absl::StrCat("the roots of ", transformer.name),
                  NoSuchName("operator", root, known));
  }
  return OkStatus();
}

Selection OneStageOf(const std::vector<Transformer>& transformers) {
  Selection selected{.stages = {{}}};
  for (const Transformer& transformer : transformers) {
    selected.stages[0].push_back(selected.transformers.size());
    selected.transformers.push_back(&transformer);
  }
  return selected;
}

}  // namespace

StatusOr<Selection> Select(const PipelineOptions& options, const Model& model) {
  if (!options.conversions.empty()) return OneStageOf(options.conversions);
  std::vector<std::string> names;
  Selection selected;
  std::vector<size_t> portable;
  std::vector<size_t> last;
  std::vector<size_t> lowering;
  Status refusal;
  const auto consider = [&](const Transformer& transformer, Level level) {
    names.push_back(transformer.name);
    const bool wanted = options.only.empty()
                            ? level <= options.level
                            : absl::c_linear_search(options.only, transformer.name);
    if (!wanted || absl::c_linear_search(options.disabled, transformer.name)) return;
    if (level == Level::kAll && options.level != Level::kAll) {
      refusal =
          Invalid(transformer.name,
                  " makes operators that only tenon runs, so it needs a session at level all");
    }
    const size_t index = selected.transformers.size();
    selected.transformers.push_back(&transformer);
    const bool is_last = transformer.stage == Stage::kLast;
    if (is_last || (!last.empty() && transformer.name == "DeadCodeElimination"))
      last.push_back(index);
    if (!is_last && level != Level::kAll) portable.push_back(index);
    if (!is_last) lowering.push_back(index);
  };
  for (const Transformer& transformer : options.extra) {
    RETURN_IF_ERROR(CheckRoots(transformer, model));
    consider(transformer, Level::kBasic);
  }
  selected.num_extra = selected.transformers.size();
  for (const Pass& pass : BuiltinPasses()) consider(pass.transformer, pass.level);
  for (const auto* list : {&options.only, &options.disabled}) {
    for (const std::string& name : *list) {
      if (!absl::c_linear_search(names, name)) return NoSuchName("transformer", name, names);
    }
  }
  RETURN_IF_ERROR(refusal);
  selected.stages = {portable};
  if (!last.empty()) selected.stages.push_back(last);
  if (lowering != portable) selected.stages.push_back(lowering);
  return selected;
}

}  // namespace tenon::core
