#include "runtime/execution/input_binding.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "graph/base/name_index.h"

namespace tenon::core {
namespace {

bool Fits(const Tensor& tensor, const Type& type) {
  const auto fits = [](const TypeDim& dim, int64_t size) {
    return dim.size < 0 || dim.size == size;
  };
  return tensor.dtype() == type.dtype &&
         (!type.shape || absl::c_equal(*type.shape, tensor.shape(), fits));
}

// onnxruntime lets it pass, and the outputs then have the shapes that follow from the tensor's.
bool StandsForScalar(const Datum& datum, const Type& type) {
  const auto* tensor = std::get_if<Tensor>(&datum);
  return tensor && tensor->rank() > 0 && tensor->size() == 1 && tensor->dtype() == type.dtype &&
         IsScalar(type);
}

Status CheckType(const Datum& datum, const Value& input) {
  const Type& type = input.declaration()->type;
  const auto mismatch = [&](std::string_view given) {
    return Invalid("the input '", input.name(), "' is ", given, ", and must be ", ToString(type));
  };
  if (const auto* tensor = std::get_if<Tensor>(&datum)) {
    const bool fits = type.kind == Kind::kTensor && Fits(*tensor, type);
    return fits || StandsForScalar(datum, type) ? OkStatus() : mismatch(ToString(*tensor));
  }
  if (const auto* map = std::get_if<KeyedValues>(&datum)) {
    const Type given{.kind = map->is_sequence() ? Kind::kMapSequence : Kind::kMap,
                     .dtype = map->values().dtype(),
                     .key = map->keys().dtype()};
    return given == type ? OkStatus() : mismatch(ToString(given));
  }
  const auto* sequence = std::get_if<Sequence>(&datum);
  if (!sequence)
    return type.optional ? OkStatus() : Invalid("the input '", input.name(), "' is missing");
  if (type.kind != Kind::kSequence) return mismatch("a sequence");
  for (const Tensor& item : sequence->items) {
    if (!Fits(item, type)) return mismatch(absl::StrCat("a sequence that holds ", ToString(item)));
  }
  return OkStatus();
}

StatusOr<DatumList> Arrange(absl::Span<const NamedDatum> inputs, const Graph& graph) {
  const absl::Span<const Value* const> wanted = graph.inputs();
  DatumList data(wanted.size());
  absl::InlinedVector<bool, 128> given(wanted.size());
  // Inputs mostly come in the graph's order, and then need no index.
  NameIndex names("input");
  for (int index = 0; const NamedDatum& input : inputs) {
    if (index >= wanted.size() || wanted[index]->name() != input.name) {
      while (names.size() < wanted.size()) names.Add(wanted[names.size()]->name());
      ASSIGN_OR_RETURN(index, names.Find(input.name));
    }
    if (given[index]) return Invalid("the input '", input.name, "' is given twice");
    given[index] = true;
    data[index++] = input.datum;
  }
  for (const Value* input : wanted) {
    if (!given[input->index()] && input->tensor()) data[input->index()] = *input->tensor();
    RETURN_IF_ERROR(CheckType(data[input->index()], *input));
  }
  return data;
}

// The size that each symbol takes, and the input that gives it.
struct Binding {
  void Bind(int symbol, int64_t size, const Value* source) {
    sizes.inputs[symbol] = size;
    sources[symbol] = source;
  }

  SymbolSizes sizes;
  absl::InlinedVector<const Value*, 16> sources;
};

// "seq = 9 in the input 'tokens'"
std::string Explain(const Condition& condition, const Binding& binding) {
  std::vector<std::string> parts;
  for (const Dim& side : {condition.a, condition.b}) {
    ForEachSymbol(side, [&](const Symbol& symbol) {
      const Value* source = binding.sources[symbol.input];
      if (!source) return;
      std::string part = absl::StrCat(symbol.name, " = ", binding.sizes.inputs[symbol.input],
                                      " in the input '", source->name(), "'");
      if (!absl::c_linear_search(parts, part)) parts.push_back(std::move(part));
    });
  }
  return absl::StrJoin(parts, " and ");
}

Status Broken(const Constraint& constraint, const Binding& binding) {
  const std::string subject =
      constraint.source == Constraint::kRequired ? Path(*constraint.node) + " requires "
      : constraint.source == Constraint::kUser   ? "the model was prepared under the assumption "
                                                 : "tenon's limit on the sides of an image is ";
  return Invalid(subject, ToString(constraint.condition), ", but ",
                 Explain(constraint.condition, binding));
}

// Whether the guesses hold. What is listed after one may rest on it.
StatusOr<bool> CheckConstraints(const Constraints& constraints, const Binding& binding) {
  for (const Constraint& constraint : constraints.list()) {
    const bool is_guess = constraint.source == Constraint::kGuessed;
    if (Holds(constraint.condition, binding.sizes).value_or(!is_guess)) continue;
    if (is_guess) return false;
    return Broken(constraint, binding);
  }
  return true;
}

// The user's word holds of every size that a name is given.
Status CheckAssumptions(const Constraints& constraints, const Binding& binding) {
  for (const Constraint& constraint : constraints.list()) {
    if (constraint.source == Constraint::kUser &&
        !Holds(constraint.condition, binding.sizes).value_or(true))
      return Broken(constraint, binding);
  }
  return OkStatus();
}

struct InputSize {
  int symbol;
  int64_t size;
  const Value* input;
};

// The sizes of the dims that the model leaves open.
absl::InlinedVector<InputSize, 64> OpenSizes(const DatumList& data, const Graph& graph,
                                             const Constraints& constraints) {
  absl::InlinedVector<InputSize, 64> sizes;
  for (const Value* input : graph.inputs()) {
    const auto* tensor = std::get_if<Tensor>(&data[input->index()]);
    if (!tensor || !input->declaration()->type.shape) continue;
    for (int axis = 0; axis < input->declaration()->type.shape->size(); ++axis) {
      if (const int symbol = constraints.SymbolAt(*input, axis); symbol >= 0)
        sizes.push_back({symbol, tensor->dim(axis), input});
    }
  }
  return sizes;
}

}  // namespace

StatusOr<BoundInputs> BindInputs(absl::Span<const NamedDatum> inputs, const Graph& graph,
                                 const Constraints& constraints) {
  BoundInputs bound;
  ASSIGN_OR_RETURN(bound.data, Arrange(inputs, graph));
  Binding binding;
  binding.sizes.inputs.resize(constraints.dims().size());
  binding.sources.resize(constraints.dims().size());
  std::vector<InputSize> conflicting;
  for (const auto& [symbol, size, input] : OpenSizes(bound.data, graph, constraints)) {
    if (size > kMaxInputDim) {
      return Invalid("the input '", input->name(), "' has a dim of ", size,
                     ", and tenon's limit is ", kMaxInputDim);
    }
    if (!binding.sources[symbol]) binding.Bind(symbol, size, input);
    if (binding.sizes.inputs[symbol] != size) conflicting.push_back({symbol, size, input});
  }
  bound.sizes = binding.sizes;
  if (conflicting.empty()) {
    ASSIGN_OR_RETURN(bound.facts_hold, CheckConstraints(constraints, binding));
    for (const Value* input : graph.inputs())
      bound.facts_hold &= !StandsForScalar(bound.data[input->index()], input->declaration()->type);
    return bound;
  }
  const InputSize& first = conflicting[0];
  bound.facts_hold = false;
  bound.conflict = absl::StrCat("the dim '", constraints.dims()[first.symbol].name, "' is ",
                                binding.sizes.inputs[first.symbol], " in the input '",
                                binding.sources[first.symbol]->name(), "' and ", first.size,
                                " in '", first.input->name(), "'");
  RETURN_IF_ERROR(CheckAssumptions(constraints, binding));
  for (const auto& [symbol, size, input] : conflicting) {
    binding.Bind(symbol, size, input);
    RETURN_IF_ERROR(CheckAssumptions(constraints, binding));
  }
  return bound;
}

}  // namespace tenon::core
