// How GroupQueryAttention stores keys or values: as floats, or as integers of 8 or 4 bits.
#pragma once

#include "kernels/product/attention.h"

namespace tenon::core {

// A cache is worked on as *codes*: floats that are its elements, or its integers as they are
// stored.
class CacheFormat {
 public:
  CacheFormat() = default;
  // For heads like these, with a scale for all at input `scale`, or one for each of their elements.
  static StatusOr<CacheFormat> Of(const KernelContext& c, int scale, const Heads& heads);

  bool is_quantized() const { return bits_ != 0; }
  DType dtype() const {
    return !is_quantized() ? DType::kFloat : bits_ == 4 ? DType::kUint8 : DType::kInt8;
  }
  int64_t StoredSize(int64_t head_size) const { return bits_ == 4 ? head_size / 2 : head_size; }

  StatusOr<Tensor> LoadCodes(const Tensor& stored) const;
  Status StoreCodes(const Tensor& codes, Tensor& stored) const;
  // In place, from real numbers to codes and back.
  void Encode(const Heads& x) const { Map(x, true); }
  void Decode(const Heads& x) const { Map(x, false); }

 private:
  void Map(const Heads& x, bool encodes) const;

  int64_t bits_ = 0;
  Tensor scales_;
};

}  // namespace tenon::core
