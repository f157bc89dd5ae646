#include "runtime/conversion/retyping.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "graph/operators/traits.h"
#include "inference/facts/apply_rule.h"
#include "kernels/base/convert.h"
#include "transformers/conversion/builder.h"

namespace tenon::core {
namespace {

// Of onnxruntime's own operators, which have no schema to say so.
constexpr std::string_view kTakeHalves =
    "Attention BiasGelu EmbedLayerNormalization FastGelu FusedMatMul GatherBlockQuantized Gelu "
    "GroupQueryAttention LayerNormalization MatMulNBits MultiHeadAttention QuickGelu "
    "RotaryEmbedding SimplifiedLayerNormalization SkipLayerNormalization "
    "SkipSimplifiedLayerNormalization";

// A node in the new type, and which of its operands have that.
struct Retyped {
  Op op;
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

bool Has(DType dtype, const Value* value, const Inference& inference) {
  return value && inference.fact(value).is_tensor() && inference.fact(value).dtype == dtype;
}

bool ReadsAnyType(const Node& node, int input) {
  return IsAmong(node.op().name(), "Cast Shape Size") || (node.Is("CastLike") && input == 0);
}

Op WithAttributesRetyped(const Node& node, const Retyping& types) {
  Draft draft = Draft::Of(node);
  for (const char* name : {"dtype", "output_datatype", "output_dtype", "to"}) {
    if (node.op().Int(name, 0) == static_cast<int64_t>(types.from))
      draft.Set(name, static_cast<int64_t>(types.to));
  }
  if (node.Is("ConstantOfShape")) {
    const Tensor* given = node.op().Find<Tensor>("value");
    const Tensor value = given ? *given : Tensor::Vector<float>({0});
    if (value.dtype() == types.from) draft.Set("value", Convert(value, types.to).value_or(value));
  }
  return draft.op;
}

std::optional<Retyped> Retype(const Node& node, const Retyping& types, const Inference& inference) {
  const Op& op = node.op();
  if (!node.subgraphs().empty() || IsUnknownOperator(node) || op.is_hidden() || op.definition() ||
      op.may_have_changed() || node.Is("BitCast"))
    return std::nullopt;
  // onnxruntime draws no float16s.
  const bool draws = HasTrait(op, Trait::kRandom) && !node.Is("Dropout");
  if (types.to == DType::kFloat16 && (op.schema() ? draws : !IsAmong(op.type(), kTakeHalves)))
    return std::nullopt;
  Retyped retyped{WithAttributesRetyped(node, types)};
  std::vector<Fact> facts(node.num_inputs());
  Operands::Inputs inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    const Value* input = node.input(i);
    // Runtimes read a Resize's region as floats, whatever its type.
    const bool changes =
        Has(types.from, input, inference) && !ReadsAnyType(node, i) &&
        !(node.Is("Resize") && i > 0 && types.from == DType::kFloat) &&
        (!op.schema() || op.schema()->input(i).Allows(Kind::kTensor, false, types.to));
    retyped.inputs.push_back(changes);
    if (changes) facts[i] = Fact::OfTensor(types.to, inference.fact(input).shape);
    if (input) inputs[i] = changes ? &facts[i] : &inference.fact(input);
  }
  RuleContext c(Operands(retyped.op, inputs), node.num_outputs());
  if (!InferTypes(c).ok() || !ApplyRule(c, inference.evaluator()).ok()) return std::nullopt;
  for (const Value* output : node.outputs()) {
    const DType dtype = c.output(output->index()).dtype;
    retyped.outputs.push_back(Has(types.from, output, inference) && dtype == types.to);
    if (!retyped.outputs.back() && !output->is_omitted() && dtype != inference.fact(output).dtype)
      return std::nullopt;
  }
  const bool changes =
      absl::c_linear_search(retyped.inputs, true) || absl::c_linear_search(retyped.outputs, true);
  return changes ? std::optional(std::move(retyped)) : std::nullopt;
}

// Nodes stay where they are and get inputs of the new type, so their outputs come to have it.
class Retyper {
 public:
  Retyper(const Retyping& types, Model& model, const Inference& inference,
          absl::FunctionRef<bool(const Node&)> wanted)
      : types_(types),
        inference_(inference),
        wanted_(wanted),
        editor_(model, Editor::Journal::kOff) {}

  Status Run() {
    const Model& model = editor_.model();
    VisitNodes(model.graph());
    for (int i = 0; i < model.graph().num_results(); ++i)
      Feed(model.graph().return_node(), i, false);
    for (const Node* cast : idle_casts_) {
      editor_.Redirect(*cast->output(0), cast->input(0));
      editor_.Remove(*cast);
    }
    // A constant's name is free for its twin once nothing reads it.
    for (const auto& [value, twin] : twins_) {
      if (!value->is_constant() || value->is_used()) continue;
      editor_.SetName(*twin, value->name());
      editor_.Release(*value);
    }
    return error_;
  }

 private:
  std::optional<Retyped> Plan(const Node& node) const {
    return wanted_(node) ? Retype(node, types_, inference_) : std::nullopt;
  }

  void VisitNodes(const Graph& graph) {
    for (const Node* node : NodesOf(graph)) {
      if (new_casts_.contains(node)) continue;
      if (node->subgraphs().empty()) {
        VisitPlain(*node);
      } else {
        VisitControlFlow(*node);
      }
    }
  }

  void VisitPlain(const Node& node) {
    const std::optional<Retyped> retyped = Plan(node);
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (!ReadsAnyType(node, i)) Feed(node, i, retyped && retyped->inputs[i]);
    }
    const Value* x = node.input(0);
    if (node.Is("Cast") &&
        (retyped ? changed_.contains(x) || Has(types_.to, x, inference_)
                 : changed_.contains(x) && Has(types_.to, node.output(0), inference_)))
      idle_casts_.push_back(&node);
    if (!retyped) return;
    editor_.SetOp(node, retyped->op);
    for (const Value* output : node.outputs()) {
      if (retyped->outputs[output->index()]) Change(*output);
    }
  }

  // What passes through a subgraph's boundary has the type in which it is computed.
  void VisitControlFlow(const Node& node) {
    const bool is_loop = node.Is("Loop");
    const bool is_open = node.Is("If") || is_loop || (node.Is("Scan") && node.op().opset() >= 9);
    const int first_input = is_loop ? 2 : 0;
    const int first_result = is_loop ? 1 : 0;
    const int carried = !is_open || node.Is("If")
                            ? 0
                            : node.num_inputs() - first_input - node.op().Int("num_scan_inputs", 0);
    const Graph& first = *node.subgraphs()[0];
    for (int i = 0; i < node.num_inputs(); ++i) {
      const int slot = i - first_input;
      const bool changes = is_open && !node.Is("If") && slot >= 0 &&
                           (slot < carried ? WillChange(first.result(first_result + slot))
                                           : changed_.contains(node.input(i)));
      Feed(node, i, changes);
      if (changes) Change(*first.inputs()[i]);
    }
    for (const Graph* body : node.subgraphs()) VisitNodes(*body);
    for (int i = 0; i < first.num_results(); ++i) {
      const int slot = i - first_result;
      const auto has_changed = [&](const Graph* body) {
        return changed_.contains(body->result(i));
      };
      const auto can_change = [&](const Graph* body) {
        return has_changed(body) || types_.to == DType::kFloat;
      };
      const bool changes = is_open && slot >= 0 &&
                           (slot < carried ? changed_.contains(first.inputs()[first_input + slot])
                                           : absl::c_any_of(node.subgraphs(), has_changed) &&
                                                 absl::c_all_of(node.subgraphs(), can_change));
      for (const Graph* body : node.subgraphs()) {
        Feed(body->return_node(), i, changes);
        std::vector<Declaration> results = body->notes().outputs;
        if (changes && results[i].type.dtype == types_.from) results[i].type.dtype = types_.to;
        editor_.DeclareResults(*body, std::move(results));
      }
      if (changes && slot < node.num_outputs()) Change(*node.output(slot));
    }
  }

  bool WillChange(const Value* value) const {
    if (!Has(types_.from, value, inference_)) return false;
    if (types_.to == DType::kFloat) return true;
    const std::optional<Retyped> retyped =
        value->producer() ? Plan(*value->producer()) : std::nullopt;
    return retyped && retyped->outputs[value->index()];
  }

  void Change(const Value& value) {
    changed_.insert(&value);
    if (!value.declaration() || value.declaration()->type.dtype != types_.from) return;
    Declaration declaration = *value.declaration();
    declaration.type.dtype = types_.to;
    editor_.Declare(value, std::move(declaration));
  }

  // Gives the node its input in the new type, or else in the one that it had.
  void Feed(const Node& node, int index, bool in_new_type) {
    const Value* value = node.input(index);
    if (!value || in_new_type == changed_.contains(value)) return;
    const Value*& twin = twins_[value];
    if (!twin) twin = MakeTwin(*value, in_new_type ? types_.to : types_.from);
    editor_.SetInput(node, index, twin);
  }

  const Value* MakeTwin(const Value& value, DType dtype) {
    const std::string name = absl::StrCat(value.name(), "_", dtype);
    if (value.is_constant()) {
      StatusOr<Tensor> converted = Convert(*value.tensor(), dtype);
      error_.Update(converted.status());
      const Value* twin = editor_.AddConstant(value.graph(), name, converted.value_or(Tensor()));
      if (value.storage()) editor_.SetStorage(*twin, *value.storage());
      return twin;
    }
    const Op op("", "Cast", editor_.model().opset(), {{"to", static_cast<int64_t>(dtype)}});
    const Node& cast = editor_.AddNode(
        op, {&value}, 1,
        value.producer() ? *value.producer()->next() : *value.graph().nodes().begin());
    new_casts_.insert(&cast);
    editor_.SetName(*cast.output(0), name);
    return cast.output(0);
  }

  const Retyping& types_;
  const Inference& inference_;
  const absl::FunctionRef<bool(const Node&)> wanted_;
  Editor editor_;
  absl::flat_hash_set<const Value*> changed_;
  absl::flat_hash_map<const Value*, const Value*> twins_;  // in the other type
  absl::flat_hash_set<const Node*> new_casts_;
  std::vector<const Node*> idle_casts_;  // of the model's, from the new type to the new type
  Status error_;
};

}  // namespace

bool Retyping::Applies(const Node& node, const Inference& inference) const {
  return Retype(node, *this, inference).has_value();
}

Status Retyping::Apply(Model& model, const Inference& inference,
                       absl::FunctionRef<bool(const Node&)> wanted) const {
  return Retyper(*this, model, inference, wanted).Run();
}

}  // namespace tenon::core
