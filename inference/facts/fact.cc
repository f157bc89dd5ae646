#include "inference/facts/fact.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"

namespace tenon::core {
namespace {

// Elements() also serves arguments such as a Split's sizes, which may be longer than contents.
constexpr int64_t kMaxListed = 4096;

// Empty if the type has no contents.
std::vector<Dim> ContentsOf(const Tensor& tensor) {
  std::vector<Dim> contents;
  if (!IsFloat(tensor.dtype())) {
    for (const int64_t value : tensor.ToInts()) {
      contents.push_back(value < 0 && tensor.dtype() == DType::kUint64 ? Dim::Unknown() : value);
    }
    return contents;
  }
  for (const double value : tensor.ToDoubles()) {
    const bool whole = std::abs(value) <= 0x1p24 && value == std::floor(value);
    contents.push_back(whole ? static_cast<int64_t>(value) : Dim::Unknown());
  }
  return contents;
}

template <class... Ts>
Tensor FromContents(DType dtype, const Shape& shape, const std::vector<Dim>& contents) {
  Tensor tensor;
  const auto fill = [&]<class T>() {
    if (dtype != kDTypeOf<T>) return;
    tensor = Tensor::Allocate(dtype, shape).value_or(Tensor());
    for (int64_t i = 0; i < tensor.size(); ++i)
      tensor.mutable_data<T>()[i] = static_cast<T>(contents[i].offset());
  };
  (fill.template operator()<Ts>(), ...);
  return tensor;
}

bool SameConstant(const std::shared_ptr<const Tensor>& a, const std::shared_ptr<const Tensor>& b) {
  // Large constants are not compared, which at worst costs some re-inference.
  return a == b || (a && b && (a->size() <= kMaxListed || a->bytes().data() == b->bytes().data()) &&
                    *a == *b);
}

Dim JoinDims(const Dim& a, const Dim& b) {
  return SurelyEqual(a, b) ? Simpler(a, b) : Dim::Unknown();
}

template <class F, class Visit>
void VisitDims(F& fact, const Visit& visit) {
  if (fact.shape) absl::c_for_each(*fact.shape, visit);
  absl::c_for_each(fact.contents, visit);
  if (fact.kind == Kind::kSequence) visit(fact.length);
  for (auto& item : fact.items) absl::c_for_each(item, visit);
}

}  // namespace

Fact Fact::OfConstant(std::shared_ptr<const Tensor> tensor) {
  Fact fact = OfTensor(tensor->dtype(), Dims(tensor->shape().begin(), tensor->shape().end()));
  if (!tensor->has_data() || tensor->size() == 0) return fact;
  if (tensor->size() <= kMaxContents) fact.contents = ContentsOf(*tensor);
  const bool complete =
      !fact.contents.empty() && std::ranges::all_of(fact.contents, &Dim::is_known);
  if (std::ranges::none_of(fact.contents, &Dim::is_known)) fact.contents.clear();
  if (!complete || IsFloat(fact.dtype)) fact.constant = std::move(tensor);
  return fact;
}

Fact Fact::OfType(const Type& type, absl::FunctionRef<Dim(const TypeDim&, int)> resolve) {
  Fact fact{.kind = type.kind,
            .presence = type.optional ? Presence::kMaybe : Presence::kNotOptional,
            .dtype = type.dtype,
            .key = type.key};
  if (!type.shape) return fact;
  fact.shape.emplace();
  for (const TypeDim& dim : *type.shape) {
    fact.shape->push_back(dim.size >= 0 ? dim.size : resolve(dim, fact.rank()));
  }
  return fact;
}

bool Fact::is_exact() const { return shape && std::ranges::all_of(*shape, &Dim::is_exact); }

std::optional<Shape> Fact::StaticShape() const {
  if (!is_tensor() || !shape || !std::ranges::all_of(*shape, &Dim::is_constant))
    return std::nullopt;
  Shape sizes;
  for (const Dim& dim : *shape) sizes.push_back(dim.offset());
  if (!ByteSize(dtype, sizes).ok()) return std::nullopt;
  return sizes;
}

std::optional<Dims> Fact::Elements() const {
  if (!contents.empty()) return Dims(contents.begin(), contents.end());
  const std::optional<Shape> sizes = StaticShape();
  if (!sizes || Product(*sizes) > kMaxListed) return std::nullopt;
  const std::vector<Dim> listed = constant ? ContentsOf(*constant) : std::vector<Dim>();
  return listed.empty() ? Dims(Product(*sizes)) : Dims(listed.begin(), listed.end());
}

Dim Fact::Scalar() const { return contents.size() == 1 ? contents[0] : Dim::Unknown(); }

Tensor Fact::AsTensor() const {
  if (constant) return is_tensor() ? *constant : Tensor();
  const std::optional<Shape> sizes = StaticShape();
  if (!sizes || dtype == DType::kUnknown || Product(*sizes) != contents.size()) return {};
  if (contents.empty()) return Tensor::Allocate(dtype, *sizes).value_or(Tensor());
  // Contents do not tell the sign of a float's zero.
  const auto is_plain = [&](const Dim& dim) {
    return dim.is_constant() && (dim != 0 || !IsFloat(dtype));
  };
  if (!absl::c_all_of(contents, is_plain)) return {};
  return FromContents<int64_t, int32_t, bool, float, double, int16_t, int8_t, uint64_t, uint32_t,
                      uint16_t, uint8_t>(dtype, *sizes, contents);
}

bool operator==(const Fact& a, const Fact& b) {
  return a.kind == b.kind && a.presence == b.presence && a.dtype == b.dtype && a.shape == b.shape &&
         a.contents == b.contents && a.length == b.length && a.items == b.items && a.key == b.key &&
         SameConstant(a.constant, b.constant);
}

std::optional<Dims> JoinShapes(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Dims joined;
  for (size_t i = 0; i < a->size(); ++i) joined.push_back(JoinDims((*a)[i], (*b)[i]));
  return joined;
}

Fact Join(const Fact& a, const Fact& b) {
  if (a.is_never() || a == b) return b;
  if (b.is_never()) return a;
  Fact joined{.kind = a.kind == Kind::kUnknown ? b.kind : a.kind,
              .presence = a.presence == b.presence ? a.presence : Presence::kMaybe,
              .dtype = a.dtype == DType::kUnknown ? b.dtype : a.dtype};
  if (a.kind != b.kind) {
    joined.presence = std::max(a.presence, b.presence) == Presence::kNotOptional
                          ? Presence::kNotOptional
                          : Presence::kMaybe;
    return joined;
  }
  // What holds no tensor has no shape to disagree with.
  const auto is_void = [](const Fact& fact) {
    return fact.presence == Presence::kAbsent || fact.length == 0;
  };
  joined.shape = is_void(a) ? b.shape : is_void(b) ? a.shape : JoinShapes(a.shape, b.shape);
  joined.length = JoinDims(a.length, b.length);
  if (a.items == b.items) joined.items = a.items;
  if (a.shape == b.shape && a.contents.size() == b.contents.size()) {
    for (size_t i = 0; i < a.contents.size(); ++i)
      joined.contents.push_back(JoinDims(a.contents[i], b.contents[i]));
    if (std::ranges::none_of(joined.contents, &Dim::is_known)) joined.contents.clear();
  }
  if (SameConstant(a.constant, b.constant)) joined.constant = a.constant;
  return joined;
}

bool TypesConflict(const Fact& a, const Fact& b) {
  const auto is_typed = [](const Fact& fact) {
    return fact.kind != Kind::kUnknown && !fact.is_never();
  };
  if (!is_typed(a) || !is_typed(b)) return false;
  return a.kind != b.kind ||
         (a.dtype != b.dtype && a.dtype != DType::kUnknown && b.dtype != DType::kUnknown);
}

void ForEachDim(Fact& fact, absl::FunctionRef<void(Dim&)> visit) { VisitDims(fact, visit); }
void ForEachDim(const Fact& fact, absl::FunctionRef<void(const Dim&)> visit) {
  VisitDims(fact, visit);
}

Type ToType(const Fact& fact, OpaqueNames name_of) {
  Type type{fact.kind, fact.presence != Presence::kNotOptional, fact.dtype, {}, fact.key};
  if (!fact.shape) return type;
  type.shape.emplace();
  for (const Dim& dim : *fact.shape) {
    type.shape->push_back(dim.is_constant()
                              ? TypeDim{dim.offset()}
                              : TypeDim{-1, dim.is_known() ? ToString(dim, name_of) : ""});
  }
  return type;
}

Type ToType(const Fact& fact) {
  return ToType(fact, [](const Symbol&) { return "?"; });
}

std::string ToString(const Fact& fact) { return ToString(ToType(fact)); }

}  // namespace tenon::core
