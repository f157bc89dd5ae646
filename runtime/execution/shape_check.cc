#include "runtime/execution/shape_check.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"

namespace tenon::core {
namespace {

bool Allows(const Dim& dim, int64_t actual, const SymbolSizes& sizes) {
  return Evaluate(dim, sizes).value_or(actual) == actual;
}

bool Allows(const Dims& dims, const Tensor& tensor, const SymbolSizes& sizes) {
  return absl::c_equal(dims, tensor.shape(),
                       [&](const Dim& dim, int64_t size) { return Allows(dim, size, sizes); });
}

bool AllowsElements(const Fact& fact, const Tensor& tensor, const SymbolSizes& sizes) {
  if (fact.contents.empty()) return true;
  const std::vector<double> reals = tensor.ToDoubles();
  const Ints whole = IsFloat(tensor.dtype()) ? Ints() : tensor.ToInts();
  for (size_t i = 0; i < std::min(reals.size(), fact.contents.size()); ++i) {
    const std::optional<int64_t> claimed = Evaluate(fact.contents[i], sizes);
    if (claimed &&
        (whole.empty() ? static_cast<double>(*claimed) != reals[i] : *claimed != whole[i]))
      return false;
  }
  return true;
}

bool Allows(const Fact& fact, const Tensor& tensor, const SymbolSizes& sizes) {
  return (fact.dtype == DType::kUnknown || fact.dtype == tensor.dtype()) &&
         (!fact.shape || Allows(*fact.shape, tensor, sizes)) && AllowsElements(fact, tensor, sizes);
}

bool Allows(const Fact& fact, const Sequence& sequence, const SymbolSizes& sizes) {
  const auto fits_all = [&](const Tensor& item) { return Allows(fact, item, sizes); };
  const auto fits_own = [&](const Dims& dims, const Tensor& item) {
    return Allows(dims, item, sizes);
  };
  return Allows(fact.length, std::ssize(sequence.items), sizes) &&
         absl::c_all_of(sequence.items, fits_all) &&
         (fact.items.empty() || absl::c_equal(fact.items, sequence.items, fits_own));
}

}  // namespace

Status CheckAgainstFact(const Datum& datum, const Value& value, const Fact& fact,
                        SymbolSizes& sizes) {
  if (fact.kind == Kind::kUnknown || fact.kind == Kind::kOther || HoldsMaps(fact.kind) ||
      value.is_omitted())
    return OkStatus();
  const bool may_be_present = fact.presence != Presence::kAbsent;
  std::string actual = "absent";
  if (const auto* tensor = std::get_if<Tensor>(&datum)) {
    for (int axis = 0; fact.shape && axis < std::min(fact.rank(), tensor->rank()); ++axis) {
      const Symbol* symbol = AsSymbol((*fact.shape)[axis]);
      if (symbol && symbol->origin == value.origin() && symbol->axis == axis)
        sizes.opaque[symbol] = tensor->dim(axis);
    }
    if (fact.kind == Kind::kTensor && may_be_present && Allows(fact, *tensor, sizes))
      return OkStatus();
    actual = ToString(*tensor);
    if (!fact.contents.empty())
      absl::StrAppend(&actual, " {", absl::StrJoin(tensor->ToDoubles(), ", "), "}");
  } else if (const auto* sequence = std::get_if<Sequence>(&datum)) {
    if (fact.kind == Kind::kSequence && may_be_present && Allows(fact, *sequence, sizes))
      return OkStatus();
    const auto format = [](std::string* out, const Tensor& item) { *out += ToString(item); };
    actual = absl::StrCat("seq(", absl::StrJoin(sequence->items, ", ", format), ")");
  } else if (fact.presence == Presence::kMaybe || fact.presence == Presence::kAbsent) {
    return OkStatus();
  }
  const std::string contents =
      fact.contents.empty() ? "" : absl::StrCat(" {", absl::StrJoin(fact.contents, ", "), "}");
  return absl::InternalError(absl::StrCat(
      value.producer() ? Path(*value.producer()) : Path(value.graph()), ": '", value.name(),
      "' is ", actual, ", but was inferred as ", ToString(fact), contents));
}

}  // namespace tenon::core
