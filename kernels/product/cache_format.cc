#include "kernels/product/cache_format.h"

#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"

namespace tenon::core {

StatusOr<CacheFormat> CacheFormat::Of(const KernelContext& c, int scale, const Heads& heads) {
  CacheFormat format;
  format.bits_ = c.op().Int("kv_cache_bit_width", 0);
  if (format.bits_ != 8 && (format.bits_ != 4 || heads.size % 2 != 0))
    return Invalid("heads of ", heads.size, " cannot have a kv_cache_bit_width of ", format.bits_);
  RETURN_IF_ERROR(CheckType(c, scale, "k_scale or v_scale", DType::kFloat));
  format.scales_ = c.input(scale);
  if (format.scales_.size() != 1 && format.scales_.size() != heads.count * heads.size)
    return Invalid("a cache must have 1 or ", heads.count * heads.size, " scales");
  return format;
}

StatusOr<Tensor> CacheFormat::LoadCodes(const Tensor& stored) const {
  if (bits_ != 4) return Convert(stored, DType::kFloat);
  Shape shape = stored.shape();
  shape.back() *= 2;
  return Convert({DType::kUint4, shape, stored.data(), nullptr}, DType::kFloat);
}

Status CacheFormat::StoreCodes(const Tensor& codes, Tensor& stored) const {
  Tensor view(bits_ == 4 ? DType::kUint4 : dtype(), codes.shape(), stored.data(), nullptr);
  return ConvertInto(codes, view);
}

// A 4-bit integer is stored with 8 added.
void CacheFormat::Map(const Heads& x, bool encodes) const {
  if (!is_quantized()) return;
  const float least = bits_ == 4 ? -8 : -128;
  const float zero = bits_ == 4 ? 8 : 0;
  const int64_t step = scales_.size() > 1 ? 1 : 0;
  for (int64_t i = 0; i < x.batch * x.count * x.length; ++i) {
    const int64_t head = i / x.length % x.count;
    const float* scale = scales_.data<float>() + head * x.size * step;
    float* value = x.at(i / x.length / x.count, head, i % x.length);
    for (int64_t j = 0; j < x.size; ++j, scale += step) {
      value[j] = encodes
                     ? std::fmin(std::fmax(std::rint(value[j] / *scale), least), -least - 1) + zero
                     : (value[j] - zero) * *scale;
    }
  }
}

}  // namespace tenon::core
