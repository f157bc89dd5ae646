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

}  // namespace

StatusOr<Selection> Select(const PipelineOptions& options, const Model& model) {
  std::vector<std::string> names;
  Selection selected;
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
    selected.transformers.push_back(&transformer);
    if (level != Level::kAll) ++selected.num_portable;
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
  return selected;
}

}  // namespace tenon::core
