#include "inference/explain/root_causes.h"

#include "absl/algorithm/container.h"
#include "graph/ir/contrib_attributes.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "inference/explain/suggestions.h"

namespace tenon::core {
namespace {

// Keeps the analysis linear where causes pile up.
constexpr size_t kMaxCausesPerTensor = 32;

void Unite(std::vector<int>& ids, const std::vector<int>& more) {
  for (const int id : more) {
    if (ids.size() < kMaxCausesPerTensor && !absl::c_linear_search(ids, id)) ids.push_back(id);
  }
}

bool IsSmall(const Fact& fact) {
  const std::optional<Shape> shape = fact.StaticShape();
  return shape && Product(*shape) <= kMaxContents;
}

bool HasKnownElements(const Fact& fact) {
  return fact.AsTensor() ||
         (!fact.contents.empty() && std::ranges::all_of(fact.contents, &Dim::is_known));
}

// Whether the elements of this input may decide a size.
bool IsArgument(const Node& node, int index, const Fact& fact) {
  const std::string& op = node.op().name();
  if (op == "Range" || op == "ConstantOfShape" || op == "MelWeightMatrix" || op.ends_with("Window"))
    return true;
  if (op == "Resize" || op == "Upsample") return index > 0 && index == node.num_inputs() - 1;
  if (op == "OneHot") return index == 1;
  const bool takes_sizes = op.starts_with("Reduce") || HasTrait(op, Trait::kTakesSizes);
  return takes_sizes && index > 0 && (fact.dtype == DType::kInt64 || fact.dtype == DType::kInt32);
}

// Follows unknown elements back to the value where they first appear.
const Value* SourceOfElements(const Value* value, const Inference& inference) {
  while (const Node* node = value->producer()) {
    if (!IsSmall(inference.fact(value)) || !node->subgraphs().empty() || node->Is("Shape") ||
        node->Is("Size"))
      break;
    const std::vector<const Value*> inputs = node->inputs();
    const auto unknown = absl::c_find_if(
        inputs, [&](const Value* v) { return v && !HasKnownElements(inference.fact(v)); });
    if (unknown == inputs.end()) break;
    value = *unknown;
  }
  return value;
}

// Why a node's rule needs a condition on the sizes to give its shape.
std::string WhyWanted(const Node& node) {
  if (node.Is("Reshape")) return "its target may hold a 0, which has a meaning of its own there";
  if (node.op().name().starts_with("Concat"))
    return "its inputs may be empty, and then need not agree beside the axis";
  return "its float arithmetic on sizes may round";
}

std::vector<Remedy> DimsToSet(const Inference& inference, absl::Span<const Value* const> values) {
  std::vector<int> symbols;
  for (const Value* value : values) {
    if (!value) continue;
    ForEachDim(inference.fact(value), [&](const Dim& dim) {
      ForEachSymbol(dim, [&](const Symbol& symbol) {
        if (!symbol.is_opaque()) Unite(symbols, {symbol.input});
      });
    });
  }
  absl::c_sort(symbols);
  return SettingDims(inference, symbols);
}

}  // namespace

bool CountsAsTensor(const Value& value, const Fact& fact) {
  return !value.is_omitted() && (fact.kind == Kind::kTensor || fact.kind == Kind::kUnknown);
}

RootCauses::RootCauses(const Inference& inference) : inference_(inference) {
  Visit(inference.model().graph(), true);
}

std::vector<const RootCause*> RootCauses::All() const {
  std::vector<const RootCause*> all;
  for (const RootCause& cause : causes_) {
    if (cause.cost > 0) all.push_back(&cause);
  }
  absl::c_stable_sort(all,
                      [](const RootCause* a, const RootCause* b) { return a->cost > b->cost; });
  return all;
}

std::vector<const RootCause*> RootCauses::Of(const Value& value) const {
  std::vector<const RootCause*> causes;
  if (inference_.fact(&value).is_exact()) return causes;
  for (const int id : OfValues({&value})) causes.push_back(&causes_[id]);
  return causes;
}

void RootCauses::Visit(const Graph& graph, bool counts) {
  for (const Value* input : graph.inputs()) Assign(*input, false);
  for (const Node& node : graph.nodes()) {
    for (const Graph* subgraph : node.subgraphs())
      Visit(*subgraph, counts && !subgraph->is_callee());
    for (const Value* output : node.outputs()) Assign(*output, counts);
  }
}

void RootCauses::Assign(const Value& value, bool counts) {
  const Fact& fact = inference_.fact(&value);
  if (fact.is_exact() || fact.is_never() || fact.kind == Kind::kOther || HoldsMaps(fact.kind) ||
      value.is_omitted())
    return;
  Ids ids = OfSymbols(fact, &value);
  const auto is_new = [&](const Dim& dim) {
    const Symbol* symbol = AsSymbol(dim);
    return !dim.is_known() || (symbol && symbol->origin == value.origin());
  };
  if (ids.empty() || !fact.shape || absl::c_any_of(*fact.shape, is_new)) {
    const Node* node = value.producer();
    Unite(ids, !node                       ? AtInput(value)
               : node->subgraphs().empty() ? AtOperator(*node)
                                           : AtControlFlow(*node, value));
  }
  if (counts && CountsAsTensor(value, fact)) {
    ++num_inexact_;
    for (const int id : ids) ++causes_[id].cost;
  }
  by_origin_[value.origin()] = std::move(ids);
}

RootCauses::Ids RootCauses::OfSymbols(const Fact& fact, const Value* except) const {
  Ids ids;
  ForEachDim(fact, [&](const Dim& dim) {
    ForEachSymbol(dim, [&](const Symbol& symbol) {
      const auto found = by_origin_.find(symbol.origin);
      if (found != by_origin_.end() && !(except && symbol.origin == except->origin()))
        Unite(ids, found->second);
    });
  });
  return ids;
}

RootCauses::Ids RootCauses::OfValues(absl::Span<const Value* const> values) const {
  Ids ids;
  for (const Value* value : values) {
    if (!value) continue;
    if (const auto found = by_origin_.find(value->origin()); found != by_origin_.end())
      Unite(ids, found->second);
    Unite(ids, OfSymbols(inference_.fact(value), nullptr));
  }
  return ids;
}

RootCauses::Ids RootCauses::AtInput(const Value& input) {
  const Node* owner = input.graph().owner();
  if (!owner) {
    const bool ranked = inference_.fact(&input).shape.has_value();
    return Add(nullptr, absl::StrCat("input '", input.name(), "'"),
               ranked ? "it is a sequence or an optional with sizes left open"
                      : "its rank is not declared",
               {{Remedy::Kind::kSetInputShape, input.name()}});
  }
  const bool aligned = input.graph().inputs().size() == owner->num_inputs();
  Ids inherited = aligned ? OfValues({owner->input(input.index())}) : OfValues(owner->inputs());
  if (!inherited.empty()) return inherited;
  return Add(owner, Path(*owner),
             absl::StrCat("the shape of '", input.name(), "' may change between iterations"), {});
}

RootCauses::Ids RootCauses::AtControlFlow(const Node& node, const Value& output) {
  if (IsUnknownOperator(node)) return AtOperator(node);
  std::vector<const Value*> results;
  for (const Graph* graph : node.subgraphs())
    results.push_back(graph->result(output.index() + (node.Is("Loop") ? 1 : 0)));
  if (Ids inherited = OfValues(results); !inherited.empty()) return inherited;
  if (!node.Is("If")) {
    if (Ids inherited = OfValues(node.inputs()); !inherited.empty() && !node.Is("Loop"))
      return inherited;
    return Add(&node, Path(node), "its trip count is only known at run time", {});
  }
  const Value* source = SourceOfElements(node.input(0), inference_);
  const std::vector<Remedy> remedies = source->producer() && IsSmall(inference_.fact(source))
                                           ? DimsToSet(inference_, source->producer()->inputs())
                                           : std::vector<Remedy>();
  return Add(&node, Path(node),
             absl::StrCat("its branches give ", ToString(inference_.fact(results[0])), " and ",
                          ToString(inference_.fact(results[1])),
                          ", and which one runs is only known at run time"),
             remedies);
}

RootCauses::Ids RootCauses::AtOperator(const Node& node) {
  const std::string& op = node.op().name();
  if (IsUnknownOperator(node) && !inference_.SignatureOf(node)) {
    const std::optional<std::string> attribute = DescribeUnknownAttribute(node.op());
    return Add(&node, Path(node),
               absl::StrCat("tenon has no rule for ", op, attribute ? " with " + *attribute : ""),
               {{Remedy::Kind::kAddSignature, std::string(op)}});
  }
  if (HasTrait(op, Trait::kDataDependent))
    return Add(&node, Path(node), "its size depends on the data", {});
  const std::vector<const Value*> inputs = node.inputs();
  Ids ids;
  for (const Value* input : inputs) {
    if (input && !inference_.fact(input).shape) Unite(ids, OfValues({input}));
  }
  if (!ids.empty()) return ids;
  if (!inference_.report(node).wanted.empty())
    return Add(&node, Path(node), WhyWanted(node), AssumptionsFor(inference_, node));
  for (int i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    const Fact& fact = inference_.fact(inputs[i]);
    if (IsArgument(node, i, fact) && !HasKnownElements(fact)) return AtArgument(node, i);
  }
  if (ids = OfValues(inputs); !ids.empty()) return ids;
  return Add(&node, Path(node), "no expression gives its shape for every size of its inputs",
             DimsToSet(inference_, inputs));
}

RootCauses::Ids RootCauses::AtArgument(const Node& node, int index) {
  const Schema* schema = node.op().schema();
  const std::string subject = schema ? absl::StrCat("its '", schema->input(index).name, "'")
                                     : absl::StrCat("its input ", index);
  const auto add = [&](const std::string& rest, std::vector<Remedy> remedies) {
    return Add(&node, Path(node), subject + rest, std::move(remedies));
  };
  const Value* source = SourceOfElements(node.input(index), inference_);
  const Node* producer = source->producer();
  if (!producer && source->is_constant())
    return add(" is stored in an external file that is absent", {});
  if (!producer && source->graph().owner())
    return add(absl::StrCat(" comes from '", source->name(), "', which changes between iterations"),
               {});
  if (!producer) {
    return add(
        absl::StrCat(" comes from input '", source->name(), "', which is only known at run time"),
        std::vector<Remedy>(source->tensor() ? 1 : 0, {Remedy::Kind::kFreezeInitializers}));
  }
  const bool reads_sizes = producer->Is("Shape") || producer->Is("Size");
  if (!reads_sizes && (!IsSmall(inference_.fact(source)) || !producer->subgraphs().empty())) {
    return add(absl::StrCat(" is computed from the data at ", Path(*producer)), {});
  }
  if (Ids inherited = OfValues(producer->inputs()); !inherited.empty()) return inherited;
  const bool rounds = IsFloat(inference_.fact(source).dtype);
  if (!inference_.report(*producer).wanted.empty()) {
    return add(absl::StrCat(" comes from ", Path(*producer), ", where a size may not fit ",
                            Name(inference_.fact(source).dtype), " exactly"),
               AssumptionsFor(inference_, *producer));
  }
  return add(absl::StrCat(" comes from ", Path(*producer),
                          rounds ? ", whose float arithmetic on sizes may round"
                                 : ", which no expression follows"),
             DimsToSet(inference_, producer->inputs()));
}

// A node is one cause, whichever of its outputs comes to it first.
RootCauses::Ids RootCauses::Add(const Node* node, std::string path, std::string reason,
                                std::vector<Remedy> remedies) {
  const int next = static_cast<int>(causes_.size());
  const int id = node ? by_node_.try_emplace(node, next).first->second : next;
  if (id == next)
    causes_.push_back({node, std::move(path), std::move(reason), std::move(remedies)});
  return {id};
}

}  // namespace tenon::core
