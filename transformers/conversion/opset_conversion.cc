#include "transformers/conversion/opset_conversion.h"

#include "graph/ir/editor.h"
#include "graph/onnx/standard_functions.h"
#include "inference/facts/apply_rule.h"
#include "transformers/conversion/decompositions.h"
#include "transformers/conversion/opset_changes.h"
#include "transformers/matching/prediction.h"

namespace tenon::core {
namespace {

// Whether a node that lacks the attribute computes the same.
bool IsImmaterial(const Attribute& attribute, const Op& original) {
  if (attribute.name == "dilations")
    return absl::c_all_of(original.List<int64_t>("dilations"), [](int64_t d) { return d == 1; });
  // Where these are lacking, so are the types and the modes that heed them.
  if (IsAmong(attribute.name, "round_mode saturate seed sorted")) return true;
  return attribute.value ==
         Op("", original.type(), original.opset()).ValueOrDefault(attribute.name);
}

Status CheckTypes(const Draft& draft, const Builder& b) {
  Operands::Inputs facts;
  for (const Value* input : draft.inputs) facts.push_back(input ? &b.fact(input) : nullptr);
  RuleContext context(Operands(draft.op, facts), draft.num_outputs);
  return InferTypes(context);
}

// For a draft that means in the model's opset what it did in its own, if that takes it at all.
StatusOr<ValueList> MakeAsItIs(Draft draft, const Op& original, Builder& b) {
  const int opset = b.rewriter().opset();
  const Schema* schema = draft.op.schema();
  if (!schema) return Unsupported("opset ", opset, " has no ", draft.op.type());
  for (const Attribute& attribute : Attributes(draft.op.attributes())) {
    if (std::ranges::count(schema->attributes, attribute.name, &Schema::AttributeSpec::name) > 0 ||
        attribute.name.starts_with("__"))
      continue;
    if (!IsImmaterial(attribute, original))
      return Unsupported("it has no attribute '", attribute.name, "' in opset ", opset);
    draft.Drop(attribute.name);
  }
  draft.SetInput(draft.inputs.size(), nullptr);
  if (draft.inputs.size() > schema->max_inputs || draft.num_outputs > schema->max_outputs)
    return Unsupported("it has fewer inputs or outputs in opset ", opset);
  if (const Status types = CheckTypes(draft, b); !types.ok()) {
    ValueList spelled = WithOtherTypes(draft, b);
    return spelled.empty() ? StatusOr<ValueList>(types) : std::move(spelled);
  }
  const Node& node = b.rewriter().MakeNode(draft.op, draft.inputs, draft.num_outputs);
  RETURN_IF_ERROR(b.rewriter().failure(node));
  return ValueList(node.outputs().begin(), node.outputs().end());
}

// Control flow has only ever come to take more, but for Scan's batch axis.
bool HoldsSubgraphsAlike(const Node& node, int opset, const Inference& inference) {
  const Schema* schema = FindSchema("", node.op().type(), opset);
  if (!schema || node.num_inputs() < schema->min_inputs ||
      (node.Is("Scan") && (node.op().opset() < 9) != (opset < 9)))
    return false;
  for (int i = 0;
       node.Is("If") && opset < std::min(11, node.op().opset()) && i < node.num_outputs(); ++i) {
    if (!SurelyAlike(inference.fact(node.subgraphs()[0]->result(i)),
                     inference.fact(node.subgraphs()[1]->result(i))))
      return false;
  }
  return absl::c_all_of(node.outputs(), [&](const Value* output) {
    const Fact& fact = inference.fact(output);
    return opset >= (fact.presence != Presence::kNotOptional ? 16
                     : fact.kind == Kind::kSequence          ? 13
                                                             : kFirstOpset);
  });
}

bool MeansTheSameIn(int opset, const Node& node, const Inference& inference) {
  const Schema* own = node.op().schema();
  const Schema* other = FindSchema("", node.op().type(), opset);
  if (node.op().may_have_changed() || node.callee()) return false;
  if (!own || node.op().definition()) return !other || node.op().definition() != nullptr;
  if (!node.subgraphs().empty()) return HoldsSubgraphsAlike(node, opset, inference);
  return other && other->since == own->since;
}

int64_t IrVersionFor(int opset, const Model& model) {
  const int64_t least = LeastIrVersion(opset);
  if (opset >= model.opset()) return std::max(model.notes().ir_version, least);
  // Before version 4, no initializer can be overridden.
  const bool has_defaults = absl::c_any_of(
      model.graph().inputs(), [](const Value* input) { return input->tensor() != nullptr; });
  return std::min(model.notes().ir_version, std::max<int64_t>(least, has_defaults ? 4 : 3));
}

}  // namespace

StatusOr<ValueList> ConvertOpset(const Draft& draft, Builder& b) {
  const int to = b.rewriter().opset();
  Draft next = draft;
  while (next.op.opset() != to) {
    const int from = next.op.opset();
    const int step = from < to ? from + 1 : from - 1;
    ASSIGN_OR_RETURN(ValueList spelled, CrossOpset(next, std::max(from, step), from < to, b));
    if (!spelled.empty()) return spelled;
    next.Become(std::string(next.op.type()), step);
  }
  return MakeAsItIs(std::move(next), draft.op, b);
}

std::vector<Constraint> FindAssumptionsFor(int opset, const Inference& inference) {
  std::vector<Constraint> assumptions;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    if (opset >= 14 || !node.Is("Reshape") || !node.op().Flag("allowzero")) return;
    const std::vector<Dim>& target = inference.fact(node.input(1)).contents;
    if (!absl::c_linear_search(target, Dim(-1))) return;
    for (const Dim& entry : target) {
      if (!entry.is_exact() || entry.is_constant() || !entry.MayBe(0)) continue;
      const Condition is_positive{1, Condition::kAtMost, WithoutPositiveFactors(entry)};
      assumptions.push_back({inference.constraints().Plain(is_positive), Constraint::kUser, &node});
    }
  });
  return assumptions;
}

void StartOpsetConversion(int opset, Model& model, const Inference& inference) {
  ModelNotes& notes = model.notes();
  if (opset != model.opset()) notes.ir_version = IrVersionFor(opset, model);
  for (auto& [domain, version] : notes.opsets) version = domain.empty() ? opset : version;
  if (model.opset() == 0) notes.opsets.emplace_back("", opset);
  Editor editor(model, Editor::Journal::kOff);
  ForEachNode(model.graph(), [&](const Node& node) {
    const Op& old = node.op();
    // A function's nodes will be the model's own.
    if (model.opset(old.domain()) == 0 && !node.callee())
      notes.opsets.emplace_back(old.domain(), old.opset());
    if (!AwaitsConversion(node, opset) || !MeansTheSameIn(opset, node, inference)) return;
    Op op("", old.type(), opset, old.attributes());
    if (old.is_hidden()) op.Hide();
    // The old operator's definition lives as long as a copy of that operator does.
    if (old.definition()) op.Define({std::make_shared<Op>(old), old.definition()});
    editor.SetOp(node, std::move(op));
  });
}

Transformer OpsetConversion() {
  const auto convert = [](const Node& node, Rewriter& rewriter) {
    if (!AwaitsConversion(node, rewriter.opset())) return Decline("it is of the model's opset");
    if (!node.subgraphs().empty() || node.op().is_hidden())
      return rewriter.DeclineBecause(
          absl::StrCat("it has no equal in opset ", rewriter.opset(), " that tenon knows"));
    return ReplaceByExpansion(node, ConvertOpset, rewriter);
  };
  return {.summary = "Spells a node as another opset does",
          .apply = convert,
          .takes_unused = true,
          .name = "OpsetConversion"};
}

Transformer BodyInlining() {
  const auto inline_body = [](const Node& node, Rewriter& rewriter) {
    return node.callee() ? rewriter.Inline(*node.callee()) : Decline("it has no body");
  };
  return {.summary = "Replaces an operator by the function that defines it",
          .apply = inline_body,
          .takes_unused = true,
          .name = "BodyInlining"};
}

}  // namespace tenon::core
