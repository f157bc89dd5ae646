#include "kernels/weights.h"

#include "graph/formulas/axes.h"
#include "graph/formulas/size.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

int ByteAt(const Tensor& x, int64_t i) {
  return x.dtype() == DType::kInt8 ? x.data<int8_t>()[i] : x.data<uint8_t>()[i];
}

void FillFloats(const float* w, const WeightLayout& l, int64_t count, std::byte* panel) {
  if (l.taps == 1)
    return FillPanel({w, l.channels, count, l.channel_stride, l.column_stride}, panel);
  const int64_t depth = l.taps * l.channels;
  const Scratch<float> columns(count * depth);
  for (int64_t j = 0; j < count; ++j) {
    simd::Transpose(w + j * l.column_stride, l.channel_stride, l.channels, l.taps,
                    &columns[j * depth], l.channels);
  }
  FillPanel(Matrix::Of(columns.data(), count, depth).Transposed(), panel);
}

void FillPairs(const Factor& w, const WeightLayout& l, int64_t first, int64_t count,
               int16_t* panel) {
  const int64_t width = simd::PanelWidth();
  const int64_t length = SegmentLength(l, false);
  std::fill_n(panel, l.taps / l.taps_per_segment * length * width * 2, 0);
  // An int8 is the uint8 that is 128 more, with the top bit flipped.
  const int sign = w.is_signed() ? 128 : 0;
  int zeros[simd::kMaxPanelWidth];
  for (int64_t j = 0; j < count; ++j) zeros[j] = w.ZeroAt(l.first_zero + first + j) + sign;
  for (int64_t tap = 0; tap < l.taps; ++tap) {
    int64_t k = tap / l.taps_per_segment * length * 2 + tap % l.taps_per_segment * l.channels;
    const uint8_t* from = w.values.data<uint8_t>() + l.offset + first * l.column_stride + tap;
    for (int64_t channel = 0; channel < l.channels; ++channel, ++k) {
      int16_t* to = panel + k / 2 * width * 2 + k % 2;
      for (int64_t j = 0; j < count; ++j) {
        to[2 * j] = static_cast<int16_t>(
            (from[channel * l.channel_stride + j * l.column_stride] ^ sign) - zeros[j]);
      }
    }
  }
}

}  // namespace

Status Factor::CheckZero(int64_t count) const {
  if (!zero) return OkStatus();
  if (zero.dtype() != values.dtype() || is_float()) {
    return Invalid("a zero point is ", zero.dtype(), ", but its tensor is ", values.dtype());
  }
  if (zero.size() == 1 || zero.size() == count) return OkStatus();
  return Invalid("a zero point of shape ", ToString(zero.shape()), " does not fit ",
                 ToString(values));
}

int Factor::ZeroAt(int64_t i) const { return zero ? ByteAt(zero, i % zero.size()) : 0; }

int64_t SegmentLength(const WeightLayout& layout, bool of_floats) {
  return CeilDiv(layout.taps_per_segment * layout.channels, of_floats ? 1 : 2);
}

PackedRight Pack(const Factor& w, const WeightLayout& layout, PackedRight::Lifetime lifetime) {
  const auto fill = [&](int64_t first, int64_t count, std::byte* panel) {
    if (!w.is_float()) return FillPairs(w, layout, first, count, reinterpret_cast<int16_t*>(panel));
    FillFloats(w.values.data<float>() + layout.offset + first * layout.column_stride, layout, count,
               panel);
  };
  return {layout.taps / layout.taps_per_segment * SegmentLength(layout, w.is_float()),
          layout.columns, fill, lifetime};
}

PackedRight PackInput(KernelContext& c, int i, const Factor& w, const WeightLayout& layout) {
  if (!c.IsConstant(i)) return Pack(w, layout, PackedRight::kBorrowed);
  return **DeriveWith<PackedRight>(c, i, {w.zero},
                                   [&] { return Pack(w, layout, PackedRight::kKept); });
}

void MultiplyRows(const Factor& a, const PackedRight& b, const simd::Epilogue& y,
                  ThreadPool& pool) {
  const Tensor& x = a.values;
  const int64_t rows = Product(x.shape(), 0, x.rank() - 1);
  const int64_t depth = x.dim(-1);
  if (a.is_float()) return Multiply(Matrix::Of(x.data<float>(), rows, depth), b, y, pool);
  const Scratch<int16_t> centred(x.size() + 1);
  centred[x.size()] = 0;
  pool.ParallelFor(rows, depth / 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      simd::Centre(x.data() + i * depth, &centred[i * depth], depth, {a.is_signed(), a.ZeroAt(i)});
    }
  });
  Multiply(
      Left::Of(simd::Arithmetic::kIntegers, centred.data(), rows, 2 * depth, CeilDiv(depth, 2)), b,
      y, pool);
}

}  // namespace tenon::core
