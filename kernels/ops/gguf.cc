// DequantizePacked, which decodes the blocks of GGUF's formats.
#include <Eigen/Core>
#include <cmath>
#include <cstring>

#include "graph/tensor/packed_bits.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"

namespace tenon::core {
namespace {

// The fields of one block, by their offsets in bytes.
struct Block {
  template <class T>
  float Real(int at) const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes + at, sizeof(T));
    return static_cast<float>(value);
  }
  float Half(int at) const { return Real<Eigen::half>(at); }
  float Signed(int at) const { return static_cast<int8_t>(bytes[at]); }
  // Code `i` of a run of adjacent ones.
  int Adjacent(int at, int bits, int i) const { return ReadCode(bytes + at, i, bits); }
  // The same where `stride` codes take the lowest bits of as many bytes, the next ones the bits
  // above, and so on.
  int Planar(int at, int bits, int stride, int i) const {
    const int per_byte = 8 / bits;
    return Adjacent(at + i / (stride * per_byte) * stride + i % stride, bits,
                    i / stride % per_byte);
  }

  const uint8_t* bytes;
};

float Whole(int code) { return static_cast<float>(code); }

constexpr float kNonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                1,    13,   25,  38,  53,  69,  89,  113};
// Twice the values of float4e2m1.
constexpr float kDoubledFloat4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// q4_k and q5_k have a scale and a minimum of 6 bits for each 32 elements. The last four of each
// keep their top bits above those of the first four.
float ScaledByEighths(Block b, int i, int code) {
  const int part = i / 32;
  const auto field = [&](int which) {
    const int byte = b.bytes[4 + 4 * which + part % 4];
    return Whole(part < 4 ? byte & 63 : b.Adjacent(8 + part, 4, which) | byte >> 6 << 4);
  };
  return b.Half(0) * field(0) * Whole(code) - b.Half(2) * field(1);
}

// Five ternary digits to a byte, as a fraction in fixed point.
float Ternary(Block b, int i) {
  const auto [first, at, stride] = i < 160   ? std::tuple(0, 0, 32)
                                   : i < 240 ? std::tuple(160, 32, 16)
                                             : std::tuple(240, 48, 4);
  constexpr int kPowers[] = {1, 3, 9, 27, 81};
  const int fraction = b.bytes[at + (i - first) % stride] * kPowers[(i - first) / stride] & 255;
  return b.Half(52) * Whole((fraction * 3 >> 8) - 1);
}

// Half of a float8e4m3fn that has no sign, and 0 for its NaN.
float HalvedFloat8(int code) {
  const int exponent = code >> 3 & 15;
  return code == 127
             ? 0
             : std::ldexp(Whole(code % 8 + (exponent > 0 ? 8 : 0)), std::max(exponent, 1) - 11);
}

struct Format {
  std::string_view name;
  int elements;
  int bytes;
  float (*element)(Block, int i);
};

// clang-format off
constexpr Format kFormats[] = {
    {"gguf:q1_0", 128, 18, [](Block b, int i) { return b.Half(0) * Whole(2 * b.Adjacent(2, 1, i) - 1); }},
    {"gguf:q2_0", 64, 18, [](Block b, int i) { return b.Half(0) * Whole(b.Adjacent(2, 2, i) - 1); }},
    {"gguf:q4_0", 32, 18, [](Block b, int i) { return b.Half(0) * Whole(b.Planar(2, 4, 16, i) - 8); }},
    {"gguf:q4_1", 32, 20, [](Block b, int i) { return b.Half(0) * Whole(b.Planar(4, 4, 16, i)) + b.Half(2); }},
    {"gguf:q5_0", 32, 22, [](Block b, int i) {
       return b.Half(0) * Whole(b.Planar(6, 4, 16, i) + 16 * b.Adjacent(2, 1, i) - 16); }},
    {"gguf:q5_1", 32, 24, [](Block b, int i) {
       return b.Half(0) * Whole(b.Planar(8, 4, 16, i) + 16 * b.Adjacent(4, 1, i)) + b.Half(2); }},
    {"gguf:q8_0", 32, 34, [](Block b, int i) { return b.Half(0) * b.Signed(2 + i); }},
    {"gguf:q8_1", 32, 36, [](Block b, int i) { return b.Half(0) * b.Signed(4 + i); }},
    {"gguf:q2_k", 256, 84, [](Block b, int i) {
       return b.Half(80) * Whole(b.Adjacent(i / 16, 4, 0)) * Whole(b.Planar(16, 2, 32, i)) -
              b.Half(82) * Whole(b.Adjacent(i / 16, 4, 1)); }},
    {"gguf:q3_k", 256, 110, [](Block b, int i) {
       const int scale = b.Planar(96, 4, 8, i / 16) + 16 * b.Planar(104, 2, 4, i / 16) - 32;
       return b.Half(108) * Whole(scale) * Whole(b.Planar(32, 2, 32, i) + 4 * b.Planar(0, 1, 32, i) - 4); }},
    {"gguf:q4_k", 256, 144, [](Block b, int i) { return ScaledByEighths(b, i, b.Planar(16, 4, 32, i)); }},
    {"gguf:q5_k", 256, 176, [](Block b, int i) {
       return ScaledByEighths(b, i, b.Planar(48, 4, 32, i) + 16 * b.Planar(16, 1, 32, i)); }},
    {"gguf:q6_k", 256, 210, [](Block b, int i) {
       const int code = b.Planar(0, 4, 64, i) + 16 * b.Planar(128, 2, 32, i);
       return b.Half(208) * b.Signed(192 + i / 16) * Whole(code - 32); }},
    {"gguf:q8_k", 256, 292, [](Block b, int i) { return b.Real<float>(0) * b.Signed(4 + i); }},
    {"gguf:iq4_nl", 32, 18, [](Block b, int i) { return b.Half(0) * kNonlinear[b.Planar(2, 4, 16, i)]; }},
    {"gguf:iq4_xs", 256, 136, [](Block b, int i) {
       const int scale = b.Adjacent(4, 4, i / 32) + 16 * b.Adjacent(2, 2, i / 32) - 32;
       return b.Half(0) * Whole(scale) * kNonlinear[b.Planar(8, 4, 16, i)]; }},
    {"gguf:tq1_0", 256, 54, Ternary},
    {"gguf:tq2_0", 256, 66, [](Block b, int i) { return b.Half(64) * Whole(b.Planar(0, 2, 32, i) - 1); }},
    {"gguf:mxfp4", 32, 17, [](Block b, int i) {
       return std::ldexp(kDoubledFloat4[b.Planar(1, 4, 16, i)], b.bytes[0] - 128); }},
    {"gguf:nvfp4", 64, 36, [](Block b, int i) {
       return HalvedFloat8(b.bytes[i / 16]) * kDoubledFloat4[b.Planar(4, 4, 8, i)]; }},
};
// clang-format on

StatusOr<Format> FindFormat(const Op& op) {
  const std::string_view name = op.String("format", "");
  const Format* format = std::ranges::find(kFormats, name, &Format::name);
  if (format != std::end(kFormats)) return *format;
  return Unsupported("the format '", name, "' is not supported");
}

Status DequantizePacked(KernelContext& c) {
  ASSIGN_OR_RETURN(const Format format, FindFormat(c.op()));
  const Shape shape = c.op().IntList("shape");
  ASSIGN_OR_RETURN(const int64_t size, ByteSize(DType::kUint8, shape));
  if (shape.empty() || shape.back() % format.elements != 0)
    return Invalid("its last dim must be a multiple of ", format.elements);
  RETURN_IF_ERROR(CheckInput(c, 0, "x", DType::kUint8, {size / format.elements * format.bytes}));
  const DType dtype = DTypeFromCode(c.op().Int("output_dtype", static_cast<int>(DType::kFloat)));
  if (!IsFloat(dtype)) return Invalid("it cannot dequantize to ", dtype);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, shape));
  ASSIGN_OR_RETURN(Tensor real, dtype == DType::kFloat ? y : Temporary(DType::kFloat, shape));
  c.pool().ParallelFor(size / format.elements, int64_t{8} * format.elements,
                       [&](int64_t begin, int64_t end) {
                         float* out = real.mutable_data<float>() + begin * format.elements;
                         for (int64_t k = begin; k < end; ++k) {
                           const Block block{c.input(0).data<uint8_t>() + k * format.bytes};
                           for (int i = 0; i < format.elements; ++i)
                             *out++ = format.element(block, i);
                         }
                       });
  return dtype == DType::kFloat ? OkStatus() : ConvertInto(real, y);
}

constexpr Kernel kKernels[] = {
    Kernel{"DequantizePacked", 1, DequantizePacked}.Checking(CheckAttributes<FindFormat>),
};

}  // namespace

absl::Span<const Kernel> GgufKernels() { return kKernels; }

}  // namespace tenon::core
