#include "kernels/base/tiny_types.h"

#include <cmath>
#include <limits>

#include "graph/tensor/packed_bits.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A sign bit, an exponent and a mantissa. Codes without the sign are in the order of their values.
struct FloatFormat {
  float Decode(int code) const {
    const int magnitude = code & (sign - 1);
    if (code == sign && nan == sign) return kNan;
    const int exponent = magnitude >> mantissa_bits;
    const int leading = exponent > 0 ? 1 << mantissa_bits : 0;
    float value = std::ldexp(static_cast<float>(leading + magnitude % (1 << mantissa_bits)),
                             std::max(exponent, 1) - bias - mantissa_bits);
    if (magnitude > largest) value = magnitude == overflow && overflow != nan ? kInfinity : kNan;
    return code >= sign ? -value : value;
  }

  int Encode(double value, bool saturate) const {
    const int negative = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return nan | negative;
    const double size = std::min(std::abs(value), 0x1p20);
    const int exponent = size == 0 ? 1 - bias : std::max(std::ilogb(size), 1 - bias);
    // A mantissa that rounds up past its last value carries into the exponent.
    const int magnitude = ((exponent + bias - 1) << mantissa_bits) +
                          static_cast<int>(std::rint(std::ldexp(size, mantissa_bits - exponent)));
    if (magnitude > largest) return (saturate ? largest : overflow) | negative;
    return magnitude == 0 && nan == sign ? 0 : magnitude | negative;
  }

  int mantissa_bits;
  int bias;
  int sign;
  int largest;
  int overflow;  // what a value past the largest becomes, unless it saturates
  int nan;       // equal to `sign` in a format that gives up -0 for it
};

// Null for the other types.
const FloatFormat* FormatOf(DType dtype) {
  static constexpr std::pair<DType, FloatFormat> kFormats[] = {
      {DType::kFloat8E4M3Fn, {3, 7, 0x80, 0x7E, 0x7F, 0x7F}},
      {DType::kFloat8E4M3Fnuz, {3, 8, 0x80, 0x7F, 0x80, 0x80}},
      {DType::kFloat8E5M2, {2, 15, 0x80, 0x7B, 0x7C, 0x7E}},
      {DType::kFloat8E5M2Fnuz, {2, 16, 0x80, 0x7F, 0x80, 0x80}},
      // These have neither NaN nor infinity.
      {DType::kFloat4E2M1, {1, 1, 0x8, 0x7, 0x7, 0x0}},
      {DType::kFloat6E2M3, {3, 1, 0x20, 0x1F, 0x1F, 0x0}},
      {DType::kFloat6E3M2, {2, 3, 0x20, 0x1F, 0x1F, 0x0}},
  };
  for (const auto& [type, format] : kFormats) {
    if (type == dtype) return &format;
  }
  return nullptr;
}

// float8e8m0 is an exponent alone: it has no sign and no 0.
constexpr int kPowerBias = 127;
constexpr int kPowerNan = 0xFF;

int EncodePower(double value, const TinyRounding& rounding) {
  if (std::isnan(value)) return kPowerNan;
  const double size = std::clamp(std::abs(value), 0x1p-127, 0x1p127);
  if (size != std::abs(value) && !rounding.saturate) return kPowerNan;
  const int exponent = std::ilogb(size);
  const double mantissa = std::ldexp(size, -exponent);
  const bool up = rounding.direction == TinyRounding::kUp
                      ? mantissa > 1
                      : rounding.direction == TinyRounding::kNearest && mantissa >= 1.5;
  return exponent + kPowerBias + (up ? 1 : 0);
}

float Decode(DType dtype, int code) {
  if (const FloatFormat* format = FormatOf(dtype)) return format->Decode(code);
  if (IsFloat(dtype)) return code == kPowerNan ? kNan : std::ldexp(1.0F, code - kPowerBias);
  const int codes = 1 << BitWidth(dtype);
  return static_cast<float>(IsSignedInteger(dtype) && code >= codes / 2 ? code - codes : code);
}

// Only the low bits of the result count.
int Encode(DType dtype, double value, const TinyRounding& rounding) {
  if (const FloatFormat* format = FormatOf(dtype)) return format->Encode(value, rounding.saturate);
  if (IsFloat(dtype)) return EncodePower(value, rounding);
  return std::isfinite(value) ? static_cast<int>(std::fmod(std::rint(value), 16)) : 0;
}

}  // namespace

CodeValues ValuesOfCodes(DType dtype) {
  CodeValues values{};
  for (int code = 0; code < 1 << BitWidth(dtype); ++code) values[code] = Decode(dtype, code);
  return values;
}

StatusOr<Tensor> DecodeTiny(const Tensor& from) {
  const int bits = BitWidth(from.dtype());
  const CodeValues values = ValuesOfCodes(from.dtype());
  ASSIGN_OR_RETURN(Tensor to, Tensor::Allocate(DType::kFloat, from.shape()));
  for (int64_t i = 0; i < from.size(); ++i)
    to.mutable_data<float>()[i] = values[ReadCode(from.data<uint8_t>(), i, bits)];
  return to;
}

Status EncodeTiny(const Tensor& from, const TinyRounding& rounding, Tensor& to) {
  // A double would lose the low bits of a large integer.
  const bool wraps = IsInteger(from.dtype()) && IsInteger(to.dtype());
  ASSIGN_OR_RETURN(const Tensor source, Convert(from, wraps ? DType::kUint8 : DType::kDouble));
  const int bits = BitWidth(to.dtype());
  auto* bytes = to.mutable_data<uint8_t>();
  std::fill_n(bytes, to.byte_size(), 0);
  for (int64_t i = 0; i < source.size(); ++i) {
    const int code =
        wraps ? source.data<uint8_t>()[i] : Encode(to.dtype(), source.data<double>()[i], rounding);
    WriteCode(code, i, bits, bytes);
  }
  return OkStatus();
}

}  // namespace tenon::core
