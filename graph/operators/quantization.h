// The types and layouts that quantized operators take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "graph/base/status.h"
#include "graph/ir/op.h"
#include "graph/operators/axes.h"
#include "graph/operators/size.h"

namespace tenon::core {

inline Status CheckQuantizedType(int input, DType dtype) {
  if (dtype == DType::kInt8 || dtype == DType::kUint8) return OkStatus();
  return Invalid("its input ", input, " must be int8 or uint8, not ", dtype);
}

inline Status CheckRealType(int input, DType dtype) {
  if (IsFloat(dtype)) return OkStatus();
  return Invalid("its input ", input, " must hold floats, not ", dtype);
}

// QLinearConcat takes the output's scale and zero point, then each part with its own.
inline Status CheckConcatInputs(int count) {
  if (count >= 5 && count % 3 == 2) return OkStatus();
  return Invalid("its number of inputs is ", count, ", and must be 2, and 3 more for each part");
}

// The `output_dtype` of QuantizeLinear or DequantizeLinear, where 0 means that there is none.
inline StatusOr<DType> OutputTypeOr(const Op& op, DType fallback) {
  const int64_t code = op.Int("output_dtype", 0);
  if (code == 0) return fallback;
  if (DTypeFromCode(code) != DType::kUnknown) return DTypeFromCode(code);
  return Invalid("its 'output_dtype', ", code, ", is not an element type");
}

// "Add" for QLinearAdd.
inline std::string_view PlainType(const Op& op) {
  return op.type().substr(std::string_view("QLinear").size());
}

// Of the codes of GatherBlockQuantized. A uint8 may hold several, along the last axis.
inline StatusOr<int64_t> CodeBits(const Op& op, DType data) {
  if (data != DType::kUint8) return std::max(BitWidth(data), 1);
  const int64_t bits = op.Int("bits", 4);
  if (bits == 2 || bits == 4 || bits == 8) return bits;
  return Invalid("its bits must be 2, 4 or 8, not ", bits);
}

// Its output, from the dims of its codes.
template <class Sizes>
StatusOr<Sizes> GatherBlockDims(const Op& op, Sizes codes, const Sizes& indices) {
  ASSIGN_OR_RETURN(const int axis,
                   ResolveAxis(op.Int("gather_axis", 0), static_cast<int>(codes.size())));
  codes.insert(codes.erase(codes.begin() + axis), indices.begin(), indices.end());
  return codes;
}

// The weights of MatMulNBits. Each column is cut into blocks, which have a scale and a zero point.
struct BlockedMatrix {
  static StatusOr<BlockedMatrix> Of(const Op& op) {
    constexpr int64_t kLimit = int64_t{1} << 28;
    const BlockedMatrix m{op.Int("K", -1), op.Int("N", -1), op.Int("bits", 4),
                          op.Int("block_size", 0)};
    if (Min(m.rows, m.columns) < 0 || Max(m.rows, m.columns) > kLimit) {
      return Invalid("the attributes K and N must be sizes");
    }
    if (m.bits != 2 && m.bits != 4 && m.bits != 8)
      return Invalid("its bits must be 2, 4 or 8, not ", m.bits);
    if (m.block_size < 8 || m.block_size > kLimit || m.block_size % 8 != 0) {
      return Invalid("its block_size must be a positive multiple of 8, not ", m.block_size);
    }
    return m;
  }

  // In one column.
  int64_t blocks() const { return CeilDiv(rows, block_size); }
  int64_t weight_bytes() const { return blocks() * block_size * bits / 8; }
  int64_t zero_bytes() const { return CeilDiv(blocks() * bits, 8); }

  int64_t rows;
  int64_t columns;
  int64_t bits;
  int64_t block_size;
};

}  // namespace tenon::core
