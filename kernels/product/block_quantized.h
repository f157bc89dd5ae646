// Packs weights of up to 8 bits that have a scale for each block of each column.
#pragma once

#include "graph/operators/quantization.h"
#include "kernels/product/packed_right.h"

namespace tenon::core {

struct BlockQuantized {
  // Where an array has the element for a row, or a block of rows, of a column.
  struct Strides {
    int64_t At(int64_t row_index, int64_t column_index) const {
      return row_index * row + column_index * column;
    }

    int64_t row;
    int64_t column;
  };

  // Its block_size is a multiple of 8.
  BlockedMatrix matrix;
  const uint8_t* codes;  // see packed_bits.h
  Strides code_strides;
  bool is_signed;
  const float* scales;
  Strides scale_strides;
  const float* zeros;  // null if every block has `zero`
  Strides zero_strides;
  float zero;
};

PackedRight Pack(const BlockQuantized& w, PackedRight::Lifetime lifetime);

// The key of a Preparation that packs them as MatMulNBits lays them out.
std::string KeyOfBlocks(const BlockedMatrix& m);

}  // namespace tenon::core
