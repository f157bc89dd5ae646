// The layouts of Pack and Unpack.
#pragma once

#include <bit>
#include <cstdint>

#include "graph/ir/op.h"
#include "graph/operators/size.h"

namespace tenon::core {

// Codes are the digits of groups, and groups are fields in a stream of bits.
struct CodeGroups {
  static StatusOr<CodeGroups> Of(const Op& op) {
    if (op.Has("bits") == (op.Has("radix") || op.Has("group_size")))
      return Invalid("it needs either bits, or radix and group_size");
    const int64_t bits = op.Int("bits", 1);
    if (bits < 1 || bits > 8) return Invalid("its bits must be from 1 to 8, not ", bits);
    const int64_t radix = op.Int("radix", op.Has("bits") ? 1 << bits : 0);
    const int64_t codes = op.Int("group_size", op.Has("bits") ? 1 : 0);
    if (radix < 2 || radix > 256 || codes < 1)
      return Invalid("its radix must be from 2 to 256, and its group_size positive");
    int64_t values = 1;
    for (int64_t i = 0; i < codes; ++i) {
      if (__builtin_mul_overflow(values, radix, &values))
        return Invalid("a group of ", codes, " digits does not fit in int64");
    }
    return CodeGroups{radix, codes,
                      static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(values - 1)))};
  }

  template <class Size>
  Size WordsFor(const Size& count, DType word) const {
    return CeilDiv(CeilDiv(count, codes) * bits, BitWidth(word));
  }

  int64_t radix;
  int64_t codes;  // in a group
  int64_t bits;   // of a group
};

inline StatusOr<DType> PackedWordType(const Op& op) {
  const DType word = DTypeFromCode(op.Int("output_type", static_cast<int>(DType::kUint8)));
  if (word == DType::kUint8 || word == DType::kUint32) return word;
  return Invalid("its output_type must be uint8 or uint32");
}

}  // namespace tenon::core
