// Symbolic sizes, and what inference knows of a value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tenon/tensor.h"

namespace tenon {

// What a handle refers to, and the callback that got it. Once that has returned, using the handle
// throws ExpiredHandle.
struct Referent {
  const void* pointer = nullptr;
  uint64_t callback = 0;

  friend bool operator==(const Referent&, const Referent&) = default;
};

// A number, an expression over the sizes of the model's inputs, or unknown, which spreads through
// arithmetic like a NaN. An expression is valid only during the callback that got it.
//
// There is no ==, since two dims may be neither surely equal nor surely different.
class TENON_API Dim {
 public:
  // Unknown.
  Dim();
  Dim(int64_t value) : offset_(value) {}

  bool is_known() const;
  // Nothing unless it is a number.
  std::optional<int64_t> value() const;

 private:
  friend Access;
  int64_t offset_ = 0;
  Referent terms_;
};

using Dims = std::vector<Dim>;

TENON_API Dim operator+(Dim a, Dim b);
TENON_API Dim operator-(Dim a, Dim b);
TENON_API Dim operator*(Dim a, Dim b);
TENON_API Dim FloorDiv(Dim a, Dim b);  // Python's //
TENON_API Dim Mod(Dim a, Dim b);       // Python's %
TENON_API Dim Min(Dim a, Dim b);
TENON_API Dim Max(Dim a, Dim b);

// False means "not proved".
TENON_API bool SurelyEqual(Dim a, Dim b);
TENON_API bool SurelyDiffer(Dim a, Dim b);
TENON_API bool SurelyAtMost(Dim a, Dim b);

// "(height + 31) // 32"
TENON_API std::string ToString(Dim dim);

// What holds of a tensor whenever it is produced. It and what it gives are valid only during the
// callback that got it. Of a sequence or an optional it says nothing.
class TENON_API Fact {
 public:
  DType dtype() const;
  // -1 if it is unknown.
  int rank() const;
  const std::optional<Dims>& shape() const;
  // A negative axis counts from the back. Unknown if there is no such axis.
  Dim dim(int axis) const;

  // The elements of a small integer tensor, each known or not, such as those of a computed shape.
  const std::optional<Dims>& elements() const;
  // The same, but nothing unless all are numbers.
  const std::optional<std::vector<int64_t>>& ints() const;
  // The whole value if it is known, or else no tensor.
  const Tensor& constant() const;

 private:
  friend Access;
  Referent referent_;
};

// "float[batch, 4]"
TENON_API std::string ToString(Fact fact);

}  // namespace tenon
