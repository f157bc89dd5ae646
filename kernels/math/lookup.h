// Finds elements among keys, and gives the values at their positions.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "kernels/base/kernel.h"

namespace tenon::core {

class KeyIndex {
 public:
  static constexpr int64_t kAbsent = -1;
  // Which of several equal keys counts.
  enum Winner : uint8_t { kFirst, kLast };

  KeyIndex() = default;
  // Strings, integers or floats. All NaNs are one key.
  KeyIndex(Tensor keys, Winner winner);

  const Tensor& keys() const { return keys_; }
  // The position of each element, which must be of the keys' type, or integers if those are.
  StatusOr<Ints> Find(const Tensor& x) const;

 private:
  Tensor keys_;
  absl::flat_hash_map<std::string_view, int64_t> words_;
  absl::flat_hash_map<int64_t, int64_t> numbers_;
};

// Makes output `i` of the elements of `values` at `positions`, with `fallback` where one is absent.
Status OutputValuesAt(KernelContext& c, int i, const Shape& shape, const Tensor& values,
                      absl::Span<const int64_t> positions, const Tensor& fallback = {});

}  // namespace tenon::core
