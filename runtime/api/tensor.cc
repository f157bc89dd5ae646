#include <bit>

#include "runtime/api/conversions.h"

namespace tenon {

struct Datum::Impl {
  Tensor tensor;
  std::vector<Tensor> items;
  bool is_sequence = false;
  DType item_type = DType::kUnknown;  // of a sequence from a model or a file
  bool is_map = false;
  Tensor keys;
};

namespace {

Tensor Holding(std::shared_ptr<const Access::TensorImpl> impl) {
  Tensor tensor;
  Access::ImplOf(tensor) = std::move(impl);
  return tensor;
}

Tensor Exhausted() noexcept {
  static const Access::TensorImpl impl{.status = OutOfMemory()};
  return Holding(Unowned(impl));
}

// The tensor that `make` gives, or one that holds its failure.
Tensor MakeTensor(absl::FunctionRef<core::StatusOr<core::Tensor>()> make) noexcept {
  try {
    core::StatusOr<core::Tensor> made = make();
    if (made.ok()) return FromCore(*std::move(made));
    return Holding(std::make_shared<Access::TensorImpl>(
        Access::TensorImpl{.status = FromCore(made.status())}));
  } catch (...) {
    return Exhausted();
  }
}

core::StatusOr<core::Tensor> CheckedView(DType outer, const Shape& shape, const void* data,
                                         size_t bytes) {
  const DType dtype = ToCore(outer);
  if (dtype == DType::kUnknown)
    return core::Invalid(static_cast<int>(outer), " is not an element type");
  ASSIGN_OR_RETURN(const int64_t needed, core::ByteSize(dtype, shape));
  core::Tensor tensor(dtype, core::Shape(shape.begin(), shape.end()), data, nullptr);
  if (static_cast<size_t>(needed) != bytes)
    return core::Invalid(core::ToString(tensor), " takes ", needed, " bytes, not ", bytes);
  if (bytes == 0) return core::Tensor::Allocate(dtype, tensor.shape());
  if (!data) return core::Invalid("the data of ", core::ToString(tensor), " is null");
  const int parts = dtype == DType::kComplex64 ? 2 : 1;
  const int alignment = std::clamp(core::BitWidth(dtype) / 8 / parts, 1, 8);
  if (std::bit_cast<uintptr_t>(data) % alignment != 0) {
    return core::Invalid("the data of ", core::ToString(tensor), " must be aligned to ", alignment,
                         " bytes");
  }
  return tensor;
}

const Access::TensorImpl& ImplOrNone(const Tensor& tensor) {
  static const Access::TensorImpl none{.status = Status::Invalid("the Tensor is null")};
  return Access::ImplOf(tensor) ? *Access::ImplOf(tensor) : none;
}

}  // namespace

Tensor FromCore(core::Tensor tensor) {
  if (!tensor) return {};
  if (!tensor.has_data())
    return MakeTensor([] { return core::Invalid("its external file is absent"); });
  tensor.data();  // The first call may allocate, and the accessors must not throw.
  Shape shape(tensor.shape().begin(), tensor.shape().end());
  return Holding(std::make_shared<Access::TensorImpl>(
      Access::TensorImpl{std::move(tensor), std::move(shape)}));
}

core::StatusOr<core::Tensor> ToCore(const Tensor& tensor) {
  RETURN_IF_ERROR(ToCore(tensor.status()));
  return ImplOrNone(tensor).tensor;
}

core::StatusOr<core::Tensor> ToOwnedCore(const Tensor& tensor) {
  ASSIGN_OR_RETURN(core::Tensor inner, ToCore(tensor));
  return inner.owns_data() ? inner : inner.Clone();
}

void Detach(Tensor& tensor) noexcept {
  if (Access::ImplOf(tensor).use_count() <= 1 || !tensor) return;
  auto& shared = const_cast<Access::TensorImpl&>(*Access::ImplOf(tensor));
  const Tensor copy = tensor.Clone();
  shared.tensor = ImplOrNone(copy).tensor;
  if (!copy) shared.status = OutOfMemory();
}

Tensor Tensor::View(DType dtype, const Shape& shape, const void* data, size_t bytes) {
  return MakeTensor([&] { return CheckedView(dtype, shape, data, bytes); });
}

Tensor Tensor::Copy(const Shape& shape, const std::vector<std::string>& values) {
  return MakeTensor([&]() -> core::StatusOr<core::Tensor> {
    ASSIGN_OR_RETURN(const int64_t size, core::ByteSize(DType::kUint8, shape));
    if (size != std::ssize(values))
      return core::Invalid(core::ToString(shape), " takes ", size, " strings, not ", values.size());
    const std::vector<std::string_view> views(values.begin(), values.end());
    return ToOwnedCore(View(shape, views));
  });
}

Tensor Tensor::Clone() const {
  return *this ? MakeTensor([&] { return impl_->tensor.Clone(); }) : *this;
}

const Status& Tensor::status() const { return ImplOrNone(*this).status; }
DType Tensor::dtype() const { return ImplOrNone(*this).tensor.dtype(); }
const Shape& Tensor::shape() const& { return ImplOrNone(*this).shape; }
size_t Tensor::size() const { return ImplOrNone(*this).tensor.size(); }

std::span<const std::byte> Tensor::bytes() const {
  const core::Tensor& tensor = ImplOrNone(*this).tensor;
  return {tensor.data(), static_cast<size_t>(tensor.byte_size())};
}

Result<std::span<std::byte>> Tensor::MutableBytes() {
  return Guard([&]() -> core::StatusOr<std::span<std::byte>> {
    if (dtype() == DType::kString) return core::Invalid("strings cannot be changed in place");
    if (impl_.use_count() != 1 || !impl_->tensor.is_sole_owner()) {
      Tensor copy = Clone();
      RETURN_IF_ERROR(ToCore(copy.status()));
      *this = std::move(copy);
    }
    return std::span(const_cast<std::byte*>(bytes().data()), bytes().size());
  });
}

Datum::Datum(const Tensor& tensor) {
  try {
    impl_ = std::make_shared<Impl>(Impl{tensor});
  } catch (...) {
    static const Impl exhausted{Exhausted()};
    impl_ = Unowned(exhausted);
  }
}

Datum Datum::Sequence(const std::vector<Tensor>& items) {
  try {
    Datum datum;
    datum.impl_ = std::make_shared<Impl>(Impl{.items = items, .is_sequence = true});
    return datum;
  } catch (...) {
    return Exhausted();
  }
}

Datum Datum::Map(const Tensor& keys, const Tensor& values) {
  try {
    Datum datum;
    datum.impl_ = std::make_shared<Impl>(Impl{.tensor = values, .is_map = true, .keys = keys});
    return datum;
  } catch (...) {
    return Exhausted();
  }
}

bool Datum::is_map() const { return impl_ && impl_->is_map; }
const Tensor& Datum::keys() const { return (impl_ ? *impl_ : Empty<Impl>()).keys; }
bool Datum::is_sequence() const { return impl_ && impl_->is_sequence; }
const Tensor& Datum::tensor() const { return (impl_ ? *impl_ : Empty<Impl>()).tensor; }
const std::vector<Tensor>& Datum::sequence() const {
  return (impl_ ? *impl_ : Empty<Impl>()).items;
}

Datum FromCore(core::Datum datum) {
  using Impl = Access::ImplFor<Datum>;
  Datum outer;
  if (auto* tensor = std::get_if<core::Tensor>(&datum)) {
    Access::ImplOf(outer) = std::make_shared<Impl>(Impl{FromCore(std::move(*tensor))});
  } else if (auto* sequence = std::get_if<core::Sequence>(&datum)) {
    Impl impl{.is_sequence = true, .item_type = sequence->dtype};
    for (core::Tensor& item : sequence->items) impl.items.push_back(FromCore(std::move(item)));
    Access::ImplOf(outer) = std::make_shared<Impl>(std::move(impl));
  } else if (auto* map = std::get_if<core::KeyedValues>(&datum)) {
    return Datum::Map(FromCore(map->keys()), FromCore(std::move(map->tensors[1])));
  }
  return outer;
}

core::StatusOr<core::Datum> ToCore(const Datum& datum, DType dtype) {
  if (datum.is_absent()) return core::Datum();
  if (!datum.is_sequence()) {
    ASSIGN_OR_RETURN(core::Tensor tensor, ToCore(datum.tensor()));
    if (!datum.is_map()) return core::Datum(std::move(tensor));
    ASSIGN_OR_RETURN(core::Tensor keys, ToCore(datum.keys()));
    return core::KeyedValues::Of(std::move(keys), std::move(tensor));
  }
  core::Sequence sequence{dtype == DType::kUnknown ? Access::ImplOf(datum)->item_type : dtype};
  for (const Tensor& item : datum.sequence()) {
    ASSIGN_OR_RETURN(sequence.items.emplace_back(), ToCore(item));
    sequence.dtype = sequence.items.front().dtype();
  }
  return core::Datum(std::move(sequence));
}

std::string ToString(const Datum& datum) {
  return *Guard([&]() -> core::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const core::Datum inner, ToCore(datum, DType::kUnknown));
    return core::ToString(inner);
  });
}

}  // namespace tenon
