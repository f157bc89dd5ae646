#include "runtime/testing/fault_search.h"

#include "absl/algorithm/container.h"
#include "graph/tensor/tensor_limit.h"
#include "inference/engine/annotation.h"
#include "inference/engine/override_inputs.h"
#include "runtime/optimize.h"
#include "runtime/testing/variation.h"
#include "transformers/checker/structure.h"
#include "transformers/checker/values/model_slice.h"

namespace tenon::core {
namespace {

using Verdict = TransformerCheck::Verdict;

// Most changes give a model that is invalid, or has been tried, or is not rewritten.
constexpr int kDrawsPerVariant = 40;
// Shrinking ends after this many changes in a row that do not help.
constexpr int kMaxFruitlessDraws = 1500;
constexpr int64_t kMaxAddedNodes = 3;
constexpr int64_t kMaxTensorBytes = 64 << 20;

// How much there is to read in a model, the weightiest first.
struct Size {
  int64_t nodes = 0;
  int64_t values = 0;  // inputs, constants and outputs, and more for what is odd about them
  int64_t parts = 0;   // operands, attributes and axes
  int64_t elements = 0;
  int64_t settings = 0;  // the magnitudes of integer attributes

  auto operator<=>(const Size&) const = default;
};

// A model without the types that inference can find.
struct Variant {
  std::string bytes;
  Size size;
  bool has_constant_output = false;
};

Size Measure(const Inference& inference) {
  const Model& model = inference.model();
  Size size{.values = model.graph().num_results()};
  ForEachNode(model.graph(), [&](const Node& node) {
    ++size.nodes;
    size.parts += std::ssize(node.op().attributes()) + node.num_inputs() + node.num_outputs();
    const std::vector<const Value*> inputs = node.inputs();
    for (const Value* input : inputs) size.values += input && std::ranges::count(inputs, input) > 1;
    for (const Attribute& attribute : node.op().attributes())
      size.settings += std::abs(std::clamp<int64_t>(node.op().Int(attribute.name, 0), -99, 99));
  });
  std::vector<const Value*> sources = model.Constants();
  absl::c_copy(model.graph().inputs(), std::back_inserter(sources));
  for (const Value* source : sources) {
    size.values += source->tensor() && !source->is_constant() ? 2 : 1;
    // Another type, an empty axis or an open one is harder to read than a few floats.
    int64_t count = inference.fact(source).dtype == DType::kFloat ? 2 : 3;
    for (const Dim& dim : inference.fact(source).shape.value_or(Dims())) {
      ++size.parts;
      const int64_t extent = dim.is_constant() && dim != 0 ? dim.offset() : 64;
      count = std::min(count * std::min(extent, kMaxTensorBytes), kMaxTensorBytes);
    }
    size.elements += count;
  }
  return size;
}

bool HasConstantOutput(const Graph& graph) {
  absl::flat_hash_set<const Node*> constant;
  const auto is_constant = [&](const Value* value) {
    return !value || value->is_constant() || constant.contains(value->producer());
  };
  bool found = false;
  ForEachNode(graph, [&](const Node& node) {
    if (!node.subgraphs().empty() || !absl::c_all_of(node.inputs(), is_constant)) return;
    constant.insert(&node);
    for (const Use& use : node.output(0)->uses()) found |= use.user().is_return();
  });
  return found;
}

WriteOptions WithInterfaceOnly(const Inference& inference) {
  const auto type_of = [annotated = Annotated(inference).type_of](const Value& value) {
    bool is_interface = !value.producer();
    for (const Use& use : value.uses()) is_interface |= use.user().is_return();
    return is_interface ? annotated(value) : Type();
  };
  return {.type_of = type_of, .keep_constant_nodes = false};
}

class FaultSearch {
 public:
  FaultSearch(const TransformerCheck& check, const FaultSearchOptions& options)
      : check_(check), options_(options), chooser_(options.seed) {
    check_.parse = [&read = check.read](std::string_view bytes) {
      return ParseModelBytes(bytes, read);
    };
    // They fit the example alone.
    check_.inputs.clear();
    check_.options.overrides = {};
    for (const Transformer* transformer : check.Transformers())
      absl::c_copy(transformer->roots, std::back_inserter(roots_));
  }

  StatusOr<FaultSearchResult> Run(std::unique_ptr<Model> model) {
    ASSIGN_OR_RETURN(const Variant example, Pack(std::move(model)));
    allows_constant_outputs_ = example.has_constant_output;
    ASSIGN_OR_RETURN(Verdict verdict, Examine(example));
    if (!verdict.rewrote)
      return Invalid("nothing in the example is rewritten, so there is nothing to vary");
    Note(example, std::move(verdict));
    const int64_t draws = int64_t{kDrawsPerVariant} * options_.variants;
    // A transformer that only misbehaves is turned off, so a wrong result is worth searching on.
    for (int64_t i = 0; i < draws && result_.rewritten < options_.variants && !fault_.is_wrong;
         ++i) {
      const StatusOr<Variant> variant =
          Vary(rewritten_.empty() || chooser_.OneIn(3) ? example : chooser_.Among(rewritten_));
      if (!variant.ok() || variant->size.nodes > example.size.nodes + kMaxAddedNodes) continue;
      if (StatusOr<Verdict> found = Examine(*variant); found.ok())
        Note(*variant, *std::move(found));
    }
    if (fault_.problem.empty()) return result_;
    Shrink();
    ASSIGN_OR_RETURN(result_.model, ToText(faulty_));
    result_.report = fault_.problem;
    return result_;
  }

 private:
  StatusOr<Analysis> Unpack(std::string_view bytes) const {
    ASSIGN_OR_RETURN(std::unique_ptr<Model> model, check_.parse(bytes));
    return Analyze(std::move(model), check_.options);
  }

  StatusOr<Variant> Pack(std::unique_ptr<Model> model) const {
    // Reading it back finds each operator's definition, in the opset that the model has now.
    RETURN_IF_ERROR(CheckStructure(*model));
    ASSIGN_OR_RETURN(const std::string draft, ModelToBytes(*model));
    ASSIGN_OR_RETURN(const Analysis analysis, Unpack(draft));
    ASSIGN_OR_RETURN(std::string bytes,
                     ModelToBytes(*analysis.model, WithInterfaceOnly(*analysis.inference)));
    return Variant{std::move(bytes), Measure(*analysis.inference),
                   HasConstantOutput(analysis.model->graph())};
  }

  StatusOr<Variant> Vary(const Variant& parent) {
    using V = Variation;
    static constexpr void (V::* kChanges[])() = {
        &V::VarySize,        &V::VarySize,     &V::VaryRank,     &V::VaryBroadcasting,
        &V::VaryElementType, &V::VaryConstant, &V::VaryConstant, &V::VaryAttribute,
        &V::VaryAttribute,   &V::VaryOperands, &V::VarySource,   &V::Bypass,
        &V::VaryOutputs,     &V::VaryLists,    &V::VaryLists};
    ASSIGN_OR_RETURN(Analysis analysis, Unpack(parent.bytes));
    Variation variation(*analysis.model, *analysis.inference, chooser_);
    for (int count = chooser_.Among({1, 1, 1, 2, 2, 3}); count > 0; --count)
      (variation.*chooser_.Among(kChanges))();
    if (chooser_.OneIn(10) && !roots_.empty()) variation.VaryOperator(roots_);
    if (chooser_.OneIn(16)) variation.Nest();
    if (chooser_.OneIn(16)) variation.Unnest();
    variation.Finish();
    for (auto& [domain, version] : analysis.model->notes().opsets) {
      if (domain.empty() && !options_.opsets.empty() && chooser_.OneIn(10))
        version = chooser_.Among(options_.opsets);
    }
    analysis.inference.reset();
    return Pack(std::move(analysis.model));
  }

  StatusOr<Verdict> Examine(const Variant& variant) {
    // Models are compared with no allowance for how constants are rounded.
    if (variant.has_constant_output && !allows_constant_outputs_)
      return Invalid("it computes an output from constants alone");
    if (!seen_.insert(absl::HashOf(variant.bytes)).second) return Invalid("it has been tried");
    return check_.Examine(variant.bytes);
  }

  void Note(const Variant& variant, Verdict verdict) {
    ++result_.tried;
    if (!verdict.rewrote) return;
    ++result_.rewritten;
    if (verdict.problem.empty()) {
      rewritten_.push_back(variant);
    } else if (fault_.problem.empty() || verdict.is_wrong) {
      faulty_ = variant;
      fault_ = std::move(verdict);
    }
  }

  void Shrink() {
    seen_.clear();
    for (int fruitless = 0; fruitless < kMaxFruitlessDraws; ++fruitless) {
      StatusOr<Variant> variant = Vary(faulty_);
      if (!variant.ok() || variant->size >= faulty_.size) continue;
      StatusOr<Verdict> verdict = Examine(*variant);
      if (!verdict.ok() || verdict->problem.empty() || verdict->is_wrong != fault_.is_wrong)
        continue;
      faulty_ = *std::move(variant);
      fault_ = *std::move(verdict);
      fruitless = 0;
    }
  }

  // A copy has no declarations left over from earlier variants, but a model may need its own.
  StatusOr<std::string> ToText(const Variant& variant) const {
    ASSIGN_OR_RETURN(Analysis analysis, Unpack(variant.bytes));
    const StatusOr<Variant> plain =
        Pack(ModelSlice::Whole(ModelView(*analysis.inference)).ToModel());
    if (plain.ok() && !check_.Examine(plain->bytes).value_or(Verdict()).problem.empty()) {
      ASSIGN_OR_RETURN(analysis, Unpack(plain->bytes));
    }
    return ModelToText(*analysis.model);
  }

  TransformerCheck check_;
  const FaultSearchOptions& options_;
  Chooser chooser_;
  std::vector<std::string> roots_;
  bool allows_constant_outputs_ = false;
  absl::flat_hash_set<size_t> seen_;
  std::vector<Variant> rewritten_;  // and right
  Variant faulty_;
  Verdict fault_;
  FaultSearchResult result_;
};

}  // namespace

StatusOr<FaultSearchResult> SearchForFault(const TransformerCheck& check, std::string_view example,
                                           const FaultSearchOptions& options) {
  const TensorLimit limit(kMaxTensorBytes);
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, check.parse(example));
  RETURN_IF_ERROR(OverrideInputs(check.options.overrides, *model));
  return FaultSearch(check, options).Run(std::move(model));
}

}  // namespace tenon::core
