#include "graph/tensor/tensor.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

#include "absl/strings/str_join.h"
#include "graph/base/fork.h"
#include "graph/base/limits.h"
#include "graph/base/pages.h"
#include "graph/tensor/tensor_limit.h"

namespace tenon::core {
namespace {

constexpr int64_t kAlignment = 64;

thread_local int64_t byte_limit = INT64_MAX;

std::shared_ptr<void> AllocateBytes(int64_t bytes) {
  void* data = nullptr;
  // Small tensors are the many, and malloc's own alignment is enough for them.
  if (bytes < 4 * kAlignment) {
    data = std::malloc(std::max<int64_t>(bytes, 1));
  } else if (posix_memalign(&data, kAlignment, bytes) != 0) {
    return nullptr;
  }
  if (data == nullptr) return nullptr;
  PreferHugePages(data, bytes);
  return {data, &std::free};
}

// The owner of a misaligned tensor.
struct Misaligned {
  std::shared_ptr<const void> owner;
  mutable ForkSafeMutex mutex;
  mutable std::shared_ptr<void> copy;
  mutable std::atomic<bool> is_copied;
};

Status OutOfMemory(int64_t bytes, DType dtype, const Shape& shape) {
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot allocate ", bytes, " bytes for ", dtype, ToString(shape)));
}

int64_t CountCharacters(const Tensor& strings) {
  int64_t count = 0;
  for (const std::string_view text : strings.values<std::string_view>()) count += std::ssize(text);
  return count;
}

// One block holds the views and then the characters.
StatusOr<Tensor> CloneStrings(const Tensor& source) {
  const int64_t bytes = source.byte_size() + CountCharacters(source);
  const std::shared_ptr<void> block = AllocateBytes(bytes);
  if (!block) return OutOfMemory(bytes, source.dtype(), source.shape());
  auto* view = static_cast<std::string_view*>(block.get());
  char* characters = static_cast<char*>(block.get()) + source.byte_size();
  for (const std::string_view text : source.values<std::string_view>()) {
    new (view++) std::string_view(characters, text.size());
    characters = std::copy(text.begin(), text.end(), characters);
  }
  return Tensor(DType::kString, source.shape(), block.get(), block);
}

template <class Result, class... Sources>
Result ConvertFrom(const Tensor& tensor) {
  Result result;
  (void)((tensor.dtype() == kDTypeOf<Sources> &&
          (result.assign(tensor.values<Sources>().begin(), tensor.values<Sources>().end()),
           true)) ||
         ...);
  return result;
}

template <class Result>
Result Convert(const Tensor& tensor) {
  return ConvertFrom<Result, int64_t, int32_t, float, bool, double, int8_t, int16_t, uint8_t,
                     uint16_t, uint32_t, uint64_t>(tensor);
}

}  // namespace

std::string ToString(absl::Span<const int64_t> shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

std::string ToString(const Tensor& tensor) {
  return absl::StrCat(tensor.dtype(), ToString(tensor.shape()));
}

StatusOr<KeyedValues> KeyedValues::Of(Tensor keys, Tensor values) {
  if (keys.rank() != 1 || (keys.dtype() != DType::kInt64 && keys.dtype() != DType::kString))
    return Invalid("the keys of a map must be a vector of int64 or string, not ", ToString(keys));
  if (values.rank() < 1 || values.rank() > 2 || values.dim(-1) != keys.size() ||
      BitWidth(values.dtype()) < 8)
    return Invalid("a map of ", keys.size(), " keys cannot have the values ", ToString(values));
  return KeyedValues{{std::move(keys), std::move(values)}};
}

absl::Span<Tensor> TensorsOf(Datum& datum) {
  if (auto* tensor = std::get_if<Tensor>(&datum)) return {tensor, 1};
  if (auto* sequence = std::get_if<Sequence>(&datum)) return absl::MakeSpan(sequence->items);
  auto* map = std::get_if<KeyedValues>(&datum);
  return map ? absl::MakeSpan(map->tensors) : absl::Span<Tensor>();
}

std::string ToString(const Datum& datum) {
  if (const auto* tensor = std::get_if<Tensor>(&datum)) return ToString(*tensor);
  if (const auto* map = std::get_if<KeyedValues>(&datum)) {
    const std::string type =
        absl::StrCat("map(", map->keys().dtype(), ", ", map->values().dtype(), ")");
    return map->is_sequence() ? absl::StrCat("seq(", type, ") of length ", map->values().dim(0))
                              : type;
  }
  const auto* sequence = std::get_if<Sequence>(&datum);
  return sequence ? absl::StrCat("seq(", sequence->dtype, ") of length ", sequence->items.size())
                  : "absent";
}

StatusOr<int64_t> ByteSize(DType dtype, absl::Span<const int64_t> shape) {
  if (shape.size() > kMaxRank)
    return Unsupported("a tensor has rank ", shape.size(), ", and the limit is ", kMaxRank);
  // The other dims of an empty tensor are bounded too, since strides are products of them.
  int64_t nonzero = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) return Invalid("the shape ", ToString(shape), " has a negative dim");
    empty |= dim == 0;
    if (__builtin_mul_overflow(nonzero, std::max<int64_t>(dim, 1), &nonzero) ||
        nonzero > kMaxTensorElements) {
      return Invalid("the shape ", ToString(shape), " has too many elements");
    }
  }
  const int64_t bytes = (nonzero * BitWidth(dtype) + 7) / 8;
  if (bytes > byte_limit)
    return absl::ResourceExhaustedError(absl::StrCat(dtype, ToString(shape), " is too large here"));
  return empty ? 0 : bytes;
}

TensorLimit::TensorLimit(int64_t bytes)
    : outer_(std::exchange(byte_limit, std::min(byte_limit, bytes))) {}
TensorLimit::~TensorLimit() { byte_limit = outer_; }

Status CheckCharacters(const Tensor& strings) {
  return ByteSize(DType::kUint8, {CountCharacters(strings)}).status();
}

Tensor::Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner)
    : dtype_(dtype), shape_(std::move(shape)), size_(1), data_(data), owner_(std::move(owner)) {
  for (const int64_t dim : shape_) size_ *= dim;
}

Tensor Tensor::Stored(DType dtype, Shape shape, const void* data,
                      std::shared_ptr<const void> owner) {
  const bool is_aligned = reinterpret_cast<uintptr_t>(data) % ((BitWidth(dtype) + 7) / 8) == 0;
  if (!is_aligned) {
    const auto misaligned = std::make_shared<Misaligned>();
    misaligned->owner = std::exchange(owner, misaligned);
  }
  Tensor tensor(dtype, std::move(shape), data, std::move(owner));
  tensor.place_ = is_aligned ? Place::kStored : Place::kMisaligned;
  return tensor;
}

const void* Tensor::AlignedCopy() const {
  const auto& misaligned = *static_cast<const Misaligned*>(owner_.get());
  if (misaligned.is_copied) return misaligned.copy.get();
  const std::scoped_lock lock(misaligned.mutex);
  if (!misaligned.copy) {
    misaligned.copy = AllocateBytes(byte_size());
    if (!misaligned.copy) throw std::bad_alloc();
    std::memcpy(misaligned.copy.get(), data_, byte_size());
    misaligned.is_copied = true;
  }
  return misaligned.copy.get();
}

Tensor Tensor::Reshaped(Shape shape) const {
  Tensor tensor(dtype_, std::move(shape), data_, owner_);
  tensor.place_ = place_;
  return tensor;
}

StatusOr<Tensor> Tensor::Allocate(DType dtype, Shape shape) {
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, shape));
  std::shared_ptr<void> block = AllocateBytes(bytes);
  if (!block) return OutOfMemory(bytes, dtype, shape);
  void* data = block.get();
  if (dtype == DType::kString) std::memset(data, 0, bytes);
  return Tensor(dtype, std::move(shape), data, std::move(block));
}

Tensor Tensor::OfStrings(Shape shape, absl::Span<const std::string> values) {
  return Of<std::string_view>(std::move(shape),
                              std::vector<std::string_view>(values.begin(), values.end()));
}

Ints Tensor::ToInts() const { return Convert<Ints>(*this); }
std::vector<double> Tensor::ToDoubles() const { return Convert<std::vector<double>>(*this); }

StatusOr<Tensor> Tensor::Clone() const {
  if (dtype_ == DType::kString) return CloneStrings(*this);
  const std::shared_ptr<void> block = AllocateBytes(byte_size());
  if (!block) return OutOfMemory(byte_size(), dtype_, shape_);
  Tensor copy(dtype_, shape_, block.get(), block);
  std::ranges::copy(bytes(), copy.mutable_data<char>());
  return copy;
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  if (!a.has_data() || !b.has_data()) return false;
  if (a.data_ == b.data_ || a.size_ == 0) return true;
  if (a.dtype_ == DType::kString) {
    return a.values<std::string_view>() == b.values<std::string_view>();
  }
  return std::memcmp(a.data_, b.data_, a.byte_size()) == 0;
}

}  // namespace tenon::core
