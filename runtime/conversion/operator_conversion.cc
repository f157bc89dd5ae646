#include "runtime/conversion/operator_conversion.h"

#include "absl/algorithm/container.h"
#include "graph/onnx/referenced_names.h"
#include "inference/explain/reports.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/conversion/results_check.h"
#include "transformers/conversion/opset_conversion.h"
#include "transformers/conversion/standard_operators.h"

namespace tenon::core {
namespace {

using Nodes = std::vector<const Node*>;
using Reasons = absl::flat_hash_map<const Node*, std::string>;

Nodes FindNodes(const Model& model, absl::FunctionRef<bool(const Node&)> is_wanted) {
  Nodes nodes;
  ForEachNode(model.graph(), [&](const Node& node) {
    if (is_wanted(node)) nodes.push_back(&node);
  });
  return nodes;
}

bool IsStandard(const Node& node) { return node.op().domain().empty() && node.op().schema(); }

StatusOr<PipelineReport> Run(std::vector<Transformer> conversions, const Analysis& analysis,
                             PipelineOptions options) {
  options.conversions = std::move(conversions);
  options.level = Level::kExtended;
  options.stop_after = INT64_MAX;
  return RunCheckedPipeline(*analysis.model, *analysis.inference, options);
}

// It allows a runtime to quantize the activations, which standard operators cannot say.
void DropAccuracyLevels(Model& model) {
  for (const Node* node : FindNodes(model, [](const Node& node) {
         return node.Is("com.microsoft.MatMulNBits") && !node.op().definition();
       })) {
    Draft draft = Draft::Of(*node);
    draft.Drop("accuracy_level");
    Editor(model, Editor::Journal::kOff).SetOp(*node, draft.op);
  }
}

// Gives whether any node got one.
StatusOr<bool> AttachBodies(Nodes nodes, const Analysis& analysis) {
  std::erase_if(nodes, [](const Node* node) {
    // At their edges, runtimes compute these otherwise than their bodies do.
    const bool differs =
        IsAmong(node->op().name(),
                "Attention GroupNormalization LayerNormalization RMSNormalization RotaryEmbedding");
    return differs || !node->op().schema() || !node->subgraphs().empty() || node->op().is_hidden();
  });
  ASSIGN_OR_RETURN(const bool any,
                   AttachStandardBodies(nodes, *analysis.model, *analysis.inference));
  if (any) analysis.inference->Restart();
  return any;
}

void DropUnusedImports(Model& model) {
  std::erase_if(model.notes().opsets, [&](const auto& import) {
    const auto uses_it = [&](const Node& node) { return node.op().domain() == import.first; };
    return !import.first.empty() && FindNodes(model, uses_it).empty();
  });
}

Status Refuse(const Nodes& left, const OperatorTarget& target, int opset, const Reasons& reasons) {
  std::map<std::string, Nodes> groups;
  for (const Node* node : left) groups[node->op().name()].push_back(node);
  std::string text =
      absl::StrCat(Count(std::ssize(left), "node"), " cannot be expressed in ",
                   target.standard_only ? "the standard operators of " : "", "opset ", opset);
  for (const auto& [op, nodes] : groups) {
    const auto reason = reasons.find(nodes[0]);
    absl::StrAppend(
        &text, "\n  ", op, ": ",
        reason == reasons.end() ? "tenon knows no standard operators for it" : reason->second,
        "\n    at ", Path(*nodes[0]),
        nodes.size() > 1 ? absl::StrCat(" and ", nodes.size() - 1, " more") : "");
  }
  return Unsupported(text);
}

}  // namespace

std::vector<Transformer> ListConversions() {
  return {BodyInlining(),
          ExperimentalOperatorExpansion(),
          FusedOperatorExpansion(),
          AttentionExpansion(),
          IntegerOperatorExpansion(),
          BlockProductExpansion(),
          BlockTableExpansion(),
          OpsetConversion()};
}

StatusOr<PipelineReport> InlineFunctions(const Analysis& analysis, PipelineOptions options) {
  if (FindNodes(*analysis.model, std::mem_fn(&Node::callee)).empty()) return PipelineReport();
  return Run({BodyInlining()}, analysis, std::move(options));
}

StatusOr<PipelineReport> ConvertOperators(const OperatorTarget& target, Analysis& analysis,
                                          PipelineOptions options, Warn warn) {
  if (const auto needed = FindAssumptionsFor(target.opset, *analysis.inference);
      target.opset != 0 && !needed.empty()) {
    if (auto sharper = InferAssuming(*analysis.inference, needed))
      analysis.inference = std::move(sharper);
  }
  Model& model = *analysis.model;
  Inference& inference = *analysis.inference;
  int opset = target.opset != 0 ? target.opset : std::max(model.opset(), kFirstOpset);
  ForEachNode(model.graph(), [&](const Node& node) {
    if (target.opset == 0) opset = std::max(opset, LeastOpsetToExpand(node, inference));
  });
  const auto is_left = [&](const Node& node) {
    return AwaitsConversion(node, opset) || (target.standard_only && !IsStandard(node));
  };
  if (opset == model.opset() && FindNodes(model, is_left).empty()) {
    if (target.standard_only) DropUnusedImports(model);
    return PipelineReport();
  }
  if (HasTrainingInfo(model)) return Unsupported("its training_info cannot be converted");

  if (target.standard_only) DropAccuracyLevels(model);
  const bool checks_values = ChecksValues(options.check);
  const StatusOr<ModelCopy> original =
      checks_values ? ModelCopy::Of(inference) : Unsupported("values are not checked");
  StartOpsetConversion(opset, model, inference);
  inference.Restart();

  Reasons reasons;
  options.on_outcome = [&, also = options.on_outcome](const Transformer& transformer,
                                                      const Node& node, const Outcome& outcome) {
    // The others decline it only because it is none of their business.
    const bool is_its_own =
        node.op().schema() ? transformer.name == "OpsetConversion" && AwaitsConversion(node, opset)
                           : !transformer.roots.empty();
    if (is_its_own && !outcome.rewrote) reasons[&node] = outcome.reason;
    if (also) also(transformer, node, outcome);
  };
  // A model that is half converted is of no use.
  options.fail_on_violation = true;
  ResultsCheck check{std::exchange(options.inputs, {}), 0, &inference};
  PipelineReport report;
  std::vector<Transformer> conversions = {BodyInlining(), ExperimentalOperatorExpansion(),
                                          OpsetConversion()};
  if (target.standard_only) conversions = ListConversions();
  for (bool goes_on = true; goes_on;) {
    ASSIGN_OR_RETURN(const PipelineReport round, Run(conversions, analysis, options));
    report.Append(round);
    ASSIGN_OR_RETURN(goes_on, AttachBodies(FindNodes(model, is_left), analysis));
  }
  if (const Nodes left = FindNodes(model, is_left); !left.empty())
    return Refuse(left, target, opset, reasons);
  DropUnusedImports(model);
  check.declared_tolerance = report.tolerance;
  if (checks_values) RETURN_IF_ERROR(RequireSameResults(original, inference, check, warn));
  return report;
}

}  // namespace tenon::core
