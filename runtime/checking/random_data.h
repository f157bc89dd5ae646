// Data for tests of a model or a rewrite, from ordinary to hostile.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/checking/data_hints.h"
#include "runtime/checking/random_bits.h"
#include "transformers/checker/values/shrinking.h"

namespace tenon::core {

// An integer that indexes a table stays within it, in every kind.
enum class DataKind : uint8_t {
  // Floats                        Integers
  kPlain,          // -1 to 1      1, or what a switch is compared with
  kPositive,       // 0 to 1       0 and 1
  kWide,           // -8 to 8      -8 to 8
  kTies,           // 0 and 1      0 and 1
  kNearConstants,  // the constants that the nodes read, and their neighbours
  kSmall,          // to 0.001     2 and 3
  kNegative,       // -8 to 0      -8 to -1
  kHalves,         // multiples of 0.5, and 0 to 8
  kZeros,
  kTiny,      // to 1e-7      0 to 2
  kAssorted,  // each element has one of the kinds above
  // From here on they are extreme, and an approximation need not cope with them.
  kLarge,     // to 200            to 1,000
  kHuge,      // to 1e6            the type's whole range
  kOffset,    // near 10,000       near a power of two
  kNaN,       // some among plain ones
  kInfinite,  // the same
  kMixed,     // each tensor has its own kind
};

inline constexpr int kNumDataKinds = static_cast<int>(DataKind::kMixed) + 1;
inline bool IsExtreme(DataKind kind) { return kind >= DataKind::kLarge; }
// "tiny values"
std::string_view Describe(DataKind kind);

struct DataStyle {
  DataKind floats = DataKind::kPlain;
  DataKind integers = DataKind::kPlain;  // and booleans
  uint32_t seed = 0;
};

// Gives the same data for the same arguments, on every platform.
class RandomData {
 public:
  // `any_size` is for the dims that `sizes` does not give. The references must outlive this.
  RandomData(const DataHints& hints, DataStyle style, const Sample& sizes, int64_t any_size,
             const Shrinking& shrinking);

  // Something of which the fact holds. A known tensor that shrinks keeps its first elements.
  StatusOr<Datum> Draw(const Value& value, const Fact& fact);

 private:
  StatusOr<Tensor> Known(const Value& value, const Fact& fact) const;
  StatusOr<Tensor> DrawTensor(const Value& value, DType dtype, const std::optional<Dims>& dims);
  StatusOr<Tensor> DrawFloats(DType dtype, const Shape& shape, DataKind kind);
  StatusOr<Tensor> DrawIntegers(const Value& value, DType dtype, const Shape& shape, DataKind kind);
  double NextFloat(DataKind kind);
  int64_t NextInteger(DataKind kind, DType dtype);

  const DataHints& hints_;
  const DataStyle style_;
  const Sample& sizes_;
  const int64_t any_size_;
  const Shrinking& shrinking_;
  RandomBits random_;
};

}  // namespace tenon::core
