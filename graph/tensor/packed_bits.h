// Codes of up to 8 bits that lie one after the other, low bits first.
#pragma once

#include <cstdint>

namespace tenon::core {

inline int ReadCode(const uint8_t* bytes, int64_t index, int64_t bits) {
  const uint8_t* at = bytes + index * bits / 8;
  const int64_t shift = index * bits % 8;
  const int pair = shift + bits > 8 ? at[0] | at[1] << 8 : at[0];
  return pair >> shift & ((1 << bits) - 1);
}

// Its place must hold zeros. Only the low bits of `code` count.
inline void WriteCode(int code, int64_t index, int64_t bits, uint8_t* bytes) {
  uint8_t* at = bytes + index * bits / 8;
  const int64_t shift = index * bits % 8;
  const int pair = (code & ((1 << bits) - 1)) << shift;
  at[0] |= pair;
  if (shift + bits > 8) at[1] |= pair >> 8;
}

}  // namespace tenon::core
