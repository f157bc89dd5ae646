// The data that goes into a model and comes out of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/type.h"

namespace tenon {

using Shape = std::vector<int64_t>;

// A row-major array. Copies are cheap and share the elements. Strings are std::string_view
// elements, and types narrower than a byte are packed, low bits first.
//
// A tensor that could not be made has no elements and keeps the reason in status(). Whatever it is
// given to fails with that reason, so it need not be checked on its own.
class TENON_API Tensor {
 public:
  Tensor() = default;

  // Refers to the caller's memory, which must stay unchanged for as long as the tensor is in use.
  static Tensor View(DType dtype, const Shape& shape, const void* data, size_t bytes);
  // The same for a std::vector, an array or a span.
  template <class Values>
  static Tensor View(const Shape& shape, const Values& values) {
    const std::span span(values);
    using T = typename decltype(span)::value_type;
    static_assert(Element<T>, "for other element types, name the DType");
    return View(kDTypeOf<T>, shape, span.data(), span.size_bytes());
  }
  // The vector would be gone before the tensor is used.
  template <class T>
  static Tensor View(const Shape& shape, std::vector<T>&& values) = delete;

  // These own their elements.
  template <class Values>
  static Tensor Copy(const Shape& shape, const Values& values) {
    return View(shape, values).Clone();
  }
  template <Element T>
  static Tensor Copy(const Shape& shape, std::initializer_list<T> values) {
    return View(shape, values).Clone();
  }
  static Tensor Copy(const Shape& shape, const std::vector<std::string>& values);
  template <Element T>
  static Tensor Scalar(T value) {
    return View({}, std::span(&value, 1)).Clone();
  }
  Tensor Clone() const;

  // False for no tensor, and for one that could not be made.
  explicit operator bool() const { return status().ok(); }
  const Status& status() const;

  DType dtype() const;
  const Shape& shape() const&;
  Shape shape() const&& { return shape(); }
  // How many elements it has.
  size_t size() const;
  std::span<const std::byte> bytes() const;
  // Empty if the elements are of another type.
  template <Element T>
  std::span<const T> values() const {
    if (dtype() != kDTypeOf<T>) return {};
    return {reinterpret_cast<const T*>(bytes().data()), size()};
  }

  // Elements that nothing else shares, which may take a copy. Not for strings.
  Result<std::span<std::byte>> MutableBytes();

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// The value of an input or an output: a tensor, a sequence of tensors, a map, a sequence of maps,
// or an absent optional.
class TENON_API Datum {
 public:
  Datum() = default;
  Datum(const Tensor& tensor);
  static Datum Sequence(const std::vector<Tensor>& items);
  // `keys` is a vector of int64 or of strings, and `values` has an element for each. A matrix of
  // values is a sequence of maps, one for each row, as ZipMap gives.
  static Datum Map(const Tensor& keys, const Tensor& values);

  bool is_absent() const { return impl_ == nullptr; }
  // Of tensors.
  bool is_sequence() const;
  // Or a sequence of maps.
  bool is_map() const;
  // No tensor, or no items, if it is something else. The tensor of a map holds its values.
  const Tensor& tensor() const;
  const Tensor& keys() const;
  const std::vector<Tensor>& sequence() const;

 private:
  friend Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

struct Input {
  std::string name;
  Datum datum;
};

// Its type and shape: "float[2, 3]".
TENON_API std::string ToString(const Datum& datum);

}  // namespace tenon
