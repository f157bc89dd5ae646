// Dense tensors, and the values that hold them at run time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "graph/base/status.h"
#include "graph/tensor/dtype.h"

namespace tenon::core {

using Ints = absl::InlinedVector<int64_t, 6>;
using Shape = Ints;

// "[2, 3]"
std::string ToString(absl::Span<const int64_t> shape);

// The bytes that a tensor takes. Fails on a negative dim and on overflow.
StatusOr<int64_t> ByteSize(DType dtype, absl::Span<const int64_t> shape);

// A row-major array. Copies share the elements, which only their creator may write, and only
// before it hands the tensor on. Strings are held as std::string_view, so that code which only
// moves elements needs no case for them.
class Tensor {
 public:
  // No tensor: what an omitted operand reads as.
  Tensor() = default;

  // Refers to `data`, which `owner` keeps alive. With no owner, that is up to the caller.
  Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner);

  // The same for elements as a file stores them: they are never written, and may be misaligned.
  // Then the first call of data() copies them, and may throw std::bad_alloc.
  static Tensor Stored(DType dtype, Shape shape, const void* data,
                       std::shared_ptr<const void> owner);

  // The elements are not initialized, except that strings are empty.
  static StatusOr<Tensor> Allocate(DType dtype, Shape shape);

  template <class T>
  static Tensor Of(Shape shape, absl::Span<const T> values) {
    return Tensor(kDTypeOf<T>, std::move(shape), values.data(), nullptr).Clone().value();
  }
  template <class T>
  static Tensor Vector(absl::Span<const T> values) {
    return Of<T>({std::ssize(values)}, values);
  }
  template <class T>
  static Tensor Scalar(T value) {
    return Of<T>({}, absl::MakeConstSpan(&value, 1));
  }
  static Tensor OfStrings(Shape shape, absl::Span<const std::string> values);

  explicit operator bool() const { return dtype_ != DType::kUnknown; }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  // A negative axis counts from the back.
  int64_t dim(int axis) const { return shape_[axis < 0 ? axis + rank() : axis]; }
  int64_t size() const { return size_; }
  int64_t byte_size() const { return (size_ * BitWidth(dtype_) + 7) / 8; }

  // False for a weight whose external file is absent.
  bool has_data() const { return data_ != nullptr || size_ == 0; }
  bool owns_data() const { return owner_ != nullptr; }
  // Whether the elements are in memory that nothing else shares.
  bool is_sole_owner() const { return place_ == Place::kMemory && owner_.use_count() == 1; }

  // The elements where they lie, at any alignment.
  std::string_view bytes() const {
    return {static_cast<const char*>(data_), static_cast<size_t>(byte_size())};
  }
  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(place_ == Place::kMisaligned ? AlignedCopy() : data_);
  }
  template <class T = std::byte>
  T* mutable_data() {
    return static_cast<T*>(const_cast<void*>(data_));
  }
  template <class T>
  absl::Span<const T> values() const {
    return absl::MakeConstSpan(data<T>(), size_);
  }

  // The elements of a tensor of booleans, whole-byte integers, floats or doubles, converted.
  // Empty for any other type.
  Ints ToInts() const;
  std::vector<double> ToDoubles() const;

  // The same elements under another shape of the same size.
  Tensor Reshaped(Shape shape) const;

  // A copy that owns its elements, and the characters of its strings.
  StatusOr<Tensor> Clone() const;

  // Equal in type, shape and every bit.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  enum class Place : uint8_t { kMemory, kStored, kMisaligned };

  [[gnu::cold]] const void* AlignedCopy() const;

  DType dtype_ = DType::kUnknown;
  Place place_ = Place::kMemory;
  Shape shape_;
  int64_t size_ = 0;
  const void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

// "float[2, 3]"
std::string ToString(const Tensor& tensor);

struct Sequence {
  DType dtype = DType::kUnknown;
  std::vector<Tensor> items;
};

// A vector of keys, which are int64 or strings, and their values. A matrix of values is a sequence
// of maps with the same keys, one for each row.
struct KeyedValues {
  // Fails unless they fit each other.
  static StatusOr<KeyedValues> Of(Tensor keys, Tensor values);

  const Tensor& keys() const { return tensors[0]; }
  const Tensor& values() const { return tensors[1]; }
  bool is_sequence() const { return values().rank() == 2; }

  std::array<Tensor, 2> tensors;
};

// What flows along an edge at run time. An optional is its content, or else nothing.
using Datum = std::variant<std::monostate, Tensor, Sequence, KeyedValues>;

// The tensor itself, the items of a sequence, or the keys and the values of a map.
absl::Span<Tensor> TensorsOf(Datum& datum);
inline absl::Span<const Tensor> TensorsOf(const Datum& datum) {
  return TensorsOf(const_cast<Datum&>(datum));
}

std::string ToString(const Datum& datum);

struct NamedDatum {
  std::string name;
  Datum datum;
};

}  // namespace tenon::core
