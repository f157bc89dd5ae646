#include "runtime/api/callback.h"

namespace tenon {
namespace {

// The callback that the expressions among them are of, or null if there are none.
const Callback* CallbackOf(Dim a, Dim b) {
  const Referent& terms = Access::TermsOf(Access::TermsOf(a).callback != 0 ? a : b);
  return terms.callback == 0 ? nullptr : &Callback::Of(terms);
}

template <class Result>
auto Apply(Result (*function)(const core::Dim&, const core::Dim&), Dim a, Dim b) {
  const Callback* callback = CallbackOf(a, b);
  const Result result = callback ? function(callback->Unwrap(a), callback->Unwrap(b))
                                 : function(Access::Unchecked(a), Access::Unchecked(b));
  if constexpr (std::is_same_v<Result, bool>) {
    return result;
  } else {
    return callback ? callback->Wrap(result) : Access::MakeDim(result, 0);
  }
}

const core::Fact& In(Fact fact) {
  const core::Fact* inner = Unwrap(fact);
  return inner && inner->is_tensor() ? *inner : Empty<core::Fact>();
}

const std::optional<Dims>& Keep(const std::optional<core::Dims>& dims, Fact fact) {
  if (!dims) return Empty<std::optional<Dims>>();
  Callback& callback = Callback::Of(fact);
  return callback.Keep(callback.Wrap(dims));
}

// The core follows some floats too, as fractions that take part in no arithmetic.
std::optional<core::Dims> IntegersOf(const core::Fact& fact) {
  if (!core::IsInteger(fact.dtype) && fact.dtype != DType::kBool) return std::nullopt;
  return fact.Elements();
}

}  // namespace

Dim::Dim() : Dim(Access::MakeDim(core::Dim::Unknown(), 0)) {}
bool Dim::is_known() const { return Access::Unchecked(*this).is_known(); }

std::optional<int64_t> Dim::value() const {
  return Access::Unchecked(*this).is_constant() ? std::optional(offset_) : std::nullopt;
}

Dim operator+(Dim a, Dim b) { return Apply<core::Dim>(core::operator+, a, b); }
Dim operator-(Dim a, Dim b) { return Apply<core::Dim>(core::operator-, a, b); }
Dim operator*(Dim a, Dim b) { return Apply<core::Dim>(core::operator*, a, b); }
Dim FloorDiv(Dim a, Dim b) { return Apply<core::Dim>(core::FloorDiv, a, b); }
Dim Mod(Dim a, Dim b) { return Apply<core::Dim>(core::Mod, a, b); }
Dim Min(Dim a, Dim b) { return Apply<core::Dim>(core::Min, a, b); }
Dim Max(Dim a, Dim b) { return Apply<core::Dim>(core::Max, a, b); }
bool SurelyEqual(Dim a, Dim b) { return Apply<bool>(core::SurelyEqual, a, b); }
bool SurelyDiffer(Dim a, Dim b) { return Apply<bool>(core::SurelyDiffer, a, b); }
bool SurelyAtMost(Dim a, Dim b) { return Apply<bool>(core::SurelyAtMost, a, b); }

std::string ToString(Dim dim) {
  const Callback* callback = CallbackOf(dim, dim);
  return core::ToString(callback ? callback->Unwrap(dim) : Access::Unchecked(dim));
}

DType Fact::dtype() const { return In(*this).dtype; }
int Fact::rank() const { return In(*this).rank(); }
const std::optional<Dims>& Fact::shape() const { return Keep(In(*this).shape, *this); }

Dim Fact::dim(int axis) const {
  if (axis >= rank() || axis < -std::max(rank(), 0)) return {};
  return Callback::Of(*this).Wrap((*In(*this).shape)[axis < 0 ? axis + rank() : axis]);
}

const std::optional<Dims>& Fact::elements() const { return Keep(IntegersOf(In(*this)), *this); }

const std::optional<std::vector<int64_t>>& Fact::ints() const {
  using Ints = std::optional<std::vector<int64_t>>;
  const std::optional<core::Dims> all = IntegersOf(In(*this));
  if (!all || !std::ranges::all_of(*all, &core::Dim::is_constant)) return Empty<Ints>();
  Ints numbers(std::in_place);
  for (const core::Dim& element : *all) numbers->push_back(element.offset());
  return Callback::Of(*this).Keep(std::move(numbers));
}

const Tensor& Fact::constant() const {
  const core::Tensor inner = In(*this).AsTensor();
  if (!inner) return Empty<Tensor>();
  // Before a kernel runs, its rule sees inputs that lie in the memory of a run.
  const Tensor outer = FromCore(inner);
  return Callback::Of(*this).Keep(inner.owns_data() ? outer : outer.Clone());
}

std::string ToString(Fact fact) {
  const core::Fact* inner = Unwrap(fact);
  return core::ToString(inner ? *inner : Empty<core::Fact>());
}

}  // namespace tenon
