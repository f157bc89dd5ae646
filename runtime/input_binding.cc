#include "runtime/input_binding.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "graph/spelling.h"

namespace tenon::core {
namespace {

bool Fits(const Tensor& tensor, const Type& type) {
  const auto fits = [](const TypeDim& dim, int64_t size) {
    return dim.size < 0 || dim.size == size;
  };
  return tensor.dtype() == type.dtype &&
         (!type.shape || absl::c_equal(*type.shape, tensor.shape(), fits));
}

Status CheckType(const Datum& datum, const Value& input) {
  const Type& type = input.declaration()->type;
  const auto mismatch = [&](std::string_view given) {
    return Invalid("the input '", input.name(), "' is ", given, ", and must be ", ToString(type));
  };
  if (const auto* tensor = std::get_if<Tensor>(&datum)) {
    return type.kind == Kind::kTensor && Fits(*tensor, type) ? OkStatus()
                                                             : mismatch(ToString(*tensor));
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
  for (const NamedDatum& input : inputs) {
    ASSIGN_OR_RETURN(const Value* const* found,
                     FindByName("input", input.name, wanted, &Value::name));
    if (given[(*found)->index()]) return Invalid("the input '", input.name, "' is given twice");
    given[(*found)->index()] = true;
    data[(*found)->index()] = input.datum;
  }
  for (const Value* input : wanted) {
    if (!given[input->index()] && input->tensor()) data[input->index()] = *input->tensor();
    RETURN_IF_ERROR(CheckType(data[input->index()], *input));
  }
  return data;
}

// "seq = 9 (from 'tokens')"
std::string Explain(const Condition& condition, const SymbolSizes& sizes,
                    absl::Span<const Value* const> sources) {
  std::vector<std::string> parts;
  for (const Dim& side : {condition.a, condition.b}) {
    ForEachSymbol(side, [&](const Symbol& symbol) {
      std::string part = absl::StrCat(symbol.name, " = ", sizes.inputs[symbol.input],
                                      " in the input '", sources[symbol.input]->name(), "'");
      if (!absl::c_linear_search(parts, part)) parts.push_back(std::move(part));
    });
  }
  return absl::StrJoin(parts, " and ");
}

}  // namespace

StatusOr<BoundInputs> BindInputs(absl::Span<const NamedDatum> inputs, const Graph& graph,
                                 const Constraints& constraints) {
  BoundInputs bound;
  ASSIGN_OR_RETURN(bound.data, Arrange(inputs, graph));
  bound.sizes.inputs.resize(constraints.dims().size());
  absl::InlinedVector<const Value*, 16> sources(constraints.dims().size());
  for (const Value* input : graph.inputs()) {
    const auto* tensor = std::get_if<Tensor>(&bound.data[input->index()]);
    for (int axis = 0; tensor && input->declaration()->type.shape && axis < tensor->rank();
         ++axis) {
      const int symbol = constraints.SymbolAt(*input, axis);
      if (symbol < 0) continue;
      int64_t& size = bound.sizes.inputs[symbol];
      if (sources[symbol] && size != tensor->dim(axis)) {
        return Invalid("the dim '", constraints.dims()[symbol].name, "' is ", size,
                       " in the input '", sources[symbol]->name(), "' and ", tensor->dim(axis),
                       " in '", input->name(), "'");
      }
      size = tensor->dim(axis);
      sources[symbol] = input;
    }
  }
  // A requirement that was found after an assumption may hold only under it.
  for (const Constraint& constraint : constraints.list()) {
    if (Holds(constraint.condition, bound.sizes).value_or(!constraint.is_assumed())) continue;
    if (!constraint.is_assumed()) {
      return Invalid(Path(*constraint.node), " requires ", ToString(constraint.condition), ", but ",
                     Explain(constraint.condition, bound.sizes, sources));
    }
    bound.meets_assumptions = false;
    break;
  }
  return bound;
}

}  // namespace tenon::core
