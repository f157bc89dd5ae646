#include "inference/annotation.h"
#include "tools/cli/analysis.h"
#include "tools/cli/causes.h"

namespace tenon::core::cli {
namespace {

struct Tally {
  int exact = 0;
  int ranked = 0;  // with a dim that the inputs' dims do not determine
  int unranked = 0;
};

void CountTensors(const Graph& graph, const Inference& inference, Tally& tally) {
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      const Fact& fact = inference.fact(output);
      if (!CountsAsTensor(*output, fact)) continue;
      ++(fact.is_exact() ? tally.exact : fact.shape ? tally.ranked : tally.unranked);
    }
    for (const Graph* subgraph : node.subgraphs()) {
      if (!subgraph->is_callee()) CountTensors(*subgraph, inference, tally);
    }
  }
}

}  // namespace

Status Infer(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Analysis analysis, Analyze(arguments, {.require_weights = false}));
  if (arguments.require_static) RETURN_IF_ERROR(RequireStatic(*analysis.inference));
  if (!arguments.output.empty())
    RETURN_IF_ERROR(Save(analysis, arguments, /*keep_constant_nodes=*/true));
  const Inference& inference = *analysis.inference;
  const Graph& graph = analysis.model->graph();

  const Rows inputs = InputRows(inference);
  const Rows outputs = OutputRows(inference);
  const Rows requirements = ConstraintRows(inference.constraints(), /*assumed=*/false);
  Tally tally;
  CountTensors(graph, inference, tally);
  const int total = tally.exact + tally.ranked + tally.unranked;

  if (arguments.json) {
    Json conditions = Json::array();
    for (const std::vector<std::string>& row : requirements) conditions.push_back(row[0]);
    PrintJson({{"inputs", ToObject(inputs)},
               {"outputs", ToObject(outputs)},
               {"tensors", total},
               {"exact", tally.exact},
               {"ranked", tally.ranked},
               {"unranked", tally.unranked},
               {"requirements", conditions},
               {"assumptions", ListAssumptions(inference.constraints())}});
    return OkStatus();
  }
  PrintSection("inputs", inputs);
  PrintSection("outputs", outputs);
  PrintSection("requires", requirements);
  PrintSection("assumes", ConstraintRows(inference.constraints(), /*assumed=*/true));
  std::string summary = absl::StrCat(tally.exact, " of ", Count(total, "tensor"), " exact");
  if (tally.ranked > 0) absl::StrAppend(&summary, ", ", tally.ranked, " with an unknown dim");
  if (tally.unranked > 0) absl::StrAppend(&summary, ", ", tally.unranked, " of unknown rank");
  if (tally.exact < total) summary += "; `tenon explain` says why";
  PrintLine(summary);
  if (!arguments.output.empty()) PrintLine("wrote " + arguments.output);
  return OkStatus();
}

}  // namespace tenon::core::cli
