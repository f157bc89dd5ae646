#include "kernels/product/packed_weights.h"

#include <cstring>
#include <numeric>

#include "graph/operators/axes.h"
#include "graph/operators/size.h"
#include "kernels/base/convert.h"
#include "kernels/loops/strided.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

using simd::Arithmetic;

int ByteAt(const Tensor& x, int64_t i) {
  return x.dtype() == DType::kInt8 ? x.data<int8_t>()[i] : x.data<uint8_t>()[i];
}

void FillFloats(const float* w, const WeightLayout& l, int64_t count, std::byte* panel) {
  if (l.taps == 1)
    return FillPanel({w, l.channels, count, l.channel_stride, l.column_stride}, panel);
  // Its rows come out channel by channel, and are wanted tap by tap.
  const int64_t row_bytes = simd::PanelWidth() * simd::kCellBytes;
  constexpr int64_t kChannelsAtOnce = 16;
  const Scratch<std::byte> rows(kChannelsAtOnce * l.taps * row_bytes);
  for (int64_t first = 0; first < l.channels; first += kChannelsAtOnce) {
    const int64_t channels = std::min(kChannelsAtOnce, l.channels - first);
    FillPanel({w + first * l.taps, channels * l.taps, count, 1, l.column_stride}, rows.data());
    for (int64_t row = 0; row < channels * l.taps; ++row) {
      std::memcpy(panel + (row % l.taps * l.channels + first + row / l.taps) * row_bytes,
                  &rows[row * row_bytes], row_bytes);
    }
  }
}

void FillHalves(const uint16_t* w, const WeightLayout& l, int64_t count, std::byte* panel) {
  const int64_t width = simd::PanelWidth();
  auto* row = reinterpret_cast<uint16_t*>(panel);
  if (count < width) std::fill_n(row, l.channels * width, 0);
  if (l.column_stride == 1) {
    return simd::CopyRows(reinterpret_cast<const std::byte*>(w), 2 * l.channel_stride, l.channels,
                          2 * count, panel, 2 * width);
  }
  for (int64_t k = 0; k < l.channels; ++k, row += width) {
    for (int64_t j = 0; j < count; ++j) row[j] = w[k * l.channel_stride + j * l.column_stride];
  }
}

template <class T>
void FillIntegers(const MatMulOperand& w, const WeightLayout& l, int64_t length, int64_t first,
                  int64_t count, std::byte* panel) {
  constexpr int64_t kPerCell = simd::kCellBytes / sizeof(T);
  const int64_t width = simd::PanelWidth();
  auto* cells = reinterpret_cast<T(*)[kPerCell]>(panel);
  std::memset(cells, 0, l.taps / l.taps_per_segment * length * width * simd::kCellBytes);
  const int sign = w.sign();
  int zeros[simd::kMaxPanelWidth];
  for (int64_t j = 0; j < count; ++j) zeros[j] = w.ZeroAt(l.first_zero + first + j) + sign;
  const int64_t column_stride = l.column_stride;
  for (int64_t tap = 0; tap < l.taps; ++tap) {
    int64_t k =
        tap / l.taps_per_segment * length * kPerCell + tap % l.taps_per_segment * l.channels;
    for (int64_t channel = 0; channel < l.channels; ++channel, ++k) {
      const uint8_t* from = w.values.data<uint8_t>() + l.offset + first * column_stride + tap +
                            channel * l.channel_stride;
      auto* row = cells + k / kPerCell * width;
      for (int64_t j = 0; j < count; ++j)
        row[j][k % kPerCell] = static_cast<T>((from[j * column_stride] ^ sign) - zeros[j]);
    }
  }
}

// The least and the greatest element, each as in MatMulOperand::CopyUnsigned.
std::pair<int, int> Extremes(const Tensor& x, int sign) {
  if (!x) return {sign, sign};
  uint8_t low = UINT8_MAX;
  uint8_t high = 0;
  for (const uint8_t byte : x.values<uint8_t>()) {
    low = std::min<uint8_t>(low, byte ^ sign);
    high = std::max<uint8_t>(high, byte ^ sign);
  }
  return {low, high};
}

// Whether corrections would cost more than it saves to add the products of one cell, or of two, in
// int16. It goes by a sample of the weights.
bool OftenSaturates(const MatMulOperand& w, int cells) {
  constexpr int64_t kSamples = 2048;
  constexpr int64_t kTermsPerCorrection = 4;
  const int64_t size = w.values.size();
  const int64_t samples = Min(size, kSamples);
  const int zero = size > 0 ? w.ZeroAt(0) : 0;
  int64_t saturating = 0;
  for (int64_t i = 0; i < samples; ++i) {
    const auto at = [&](int64_t n) {
      return n < 2 * cells ? ByteAt(w.values, (size / samples * i + size / 5 * n) % size) - zero
                           : 0;
    };
    saturating += MaySaturate(at(0), at(1), at(2), at(3));
  }
  // A vector of cells has as many pairs as a panel has columns.
  return saturating * simd::PanelWidth() * kTermsPerCorrection > samples;
}

void MultiplyInt16(const MatMulOperand& a, int64_t rows, const PackedRight& b,
                   const simd::Epilogue& y, ThreadPool& pool) {
  const Tensor& x = a.values;
  const int64_t depth = x.dim(-1);
  const Scratch<int16_t> centred(x.size() + 1);
  centred[x.size()] = 0;
  pool.ParallelFor(rows, depth / 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      simd::Centre(x.data() + i * depth, &centred[i * depth], depth, {a.is_signed(), a.ZeroAt(i)});
    }
  });
  Multiply(Left::Of(centred.data(), rows, 2 * depth, CeilDiv(depth, 2)), b, y, pool);
}

void MultiplyInt8(const MatMulOperand& a, int64_t rows, const PackedRight& b,
                  const simd::Epilogue& y, ThreadPool& pool) {
  const int64_t depth = a.values.dim(-1);
  // The last cell of a row reaches into the next one.
  const bool in_place = !a.is_signed() && depth % simd::kCellBytes == 0;
  const Scratch<std::byte> copy(in_place ? 0 : a.values.size() + simd::kCellBytes);
  if (!in_place) a.CopyUnsigned(0, a.values.size(), copy.data());
  const std::byte* data = in_place ? a.values.data() : copy.data();
  const int64_t with_one_zero = a.zero && a.zero.size() > 1 ? 1 : rows;
  for (int64_t i = 0; i < rows; i += with_one_zero) {
    Left left = Left::Of(data + i * depth, with_one_zero, depth, CeilDiv(depth, simd::kCellBytes));
    left.zero = a.ZeroAt(i) + a.sign();
    Multiply(left, b, y.From(i, 0), pool);
  }
}

// The matrix that `b` was packed from.
StatusOr<Tensor> Unpack(const PackedRight& b, DType dtype, bool transposed) {
  ThreadPool caller_only(1);
  Ints all(b.columns());
  std::iota(all.begin(), all.end(), 0);
  ASSIGN_OR_RETURN(Tensor columns, Tensor::Allocate(dtype, {b.columns(), b.depth()}));
  RETURN_IF_ERROR(ReadColumns(b, all, columns, caller_only));
  if (transposed) return columns;
  ASSIGN_OR_RETURN(Tensor rows, Tensor::Allocate(dtype, {b.depth(), b.columns()}));
  CopyTransposed(columns, {1, 0}, rows, caller_only);
  return rows;
}

}  // namespace

Status MatMulOperand::CheckZero(int64_t count) const {
  if (!zero) return OkStatus();
  if (zero.dtype() != values.dtype() || is_float()) {
    return Invalid("a zero point is ", zero.dtype(), ", but its tensor is ", values.dtype());
  }
  if (zero.size() == 1 || zero.size() == count) return OkStatus();
  return Invalid("a zero point of shape ", ToString(zero.shape()), " does not fit ",
                 ToString(values));
}

int MatMulOperand::ZeroAt(int64_t i) const { return zero ? ByteAt(zero, i % zero.size()) : 0; }

void MatMulOperand::CopyUnsigned(int64_t first, int64_t count, std::byte* to) const {
  const std::byte* from = values.data() + first;
  std::transform(from, from + count, to,
                 [flip = static_cast<std::byte>(sign())](std::byte byte) { return byte ^ flip; });
}

Arithmetic ArithmeticFor(const MatMulOperand& w) {
  if (w.is_float()) return Arithmetic::kFloats;
  if (!simd::HasInt8Products()) return Arithmetic::kInt16;
  const auto [low, high] = Extremes(w.values, w.sign());
  const auto [low_zero, high_zero] = Extremes(w.zero, w.sign());
  const bool fits = low - high_zero >= INT8_MIN && high - low_zero <= INT8_MAX;
  return fits && !(simd::Int8PairsSaturate() && OftenSaturates(w, 1)) ? Arithmetic::kInt8
                                                                      : Arithmetic::kInt16;
}

int64_t SegmentLength(const WeightLayout& layout, Arithmetic arithmetic) {
  return CeilDiv(layout.taps_per_segment * layout.channels * ElementBytes(arithmetic),
                 simd::kCellBytes);
}

PackedRight Pack(const MatMulOperand& w, const WeightLayout& layout, Arithmetic arithmetic,
                 PackedRight::Lifetime lifetime) {
  if (w.values.dtype() == DType::kFloat16) {
    const auto fill = [&](int64_t first, int64_t count, std::byte* panel) {
      FillHalves(w.values.data<uint16_t>() + first * layout.column_stride, layout, count, panel);
    };
    return {simd::Compression::Halves(), layout.channels, layout.columns, fill, lifetime};
  }
  const int64_t length = SegmentLength(layout, arithmetic);
  const auto fill = [&](int64_t first, int64_t count, std::byte* panel) {
    if (arithmetic == Arithmetic::kInt16)
      return FillIntegers<int16_t>(w, layout, length, first, count, panel);
    if (arithmetic == Arithmetic::kInt8)
      return FillIntegers<int8_t>(w, layout, length, first, count, panel);
    FillFloats(w.values.data<float>() + layout.offset + first * layout.column_stride, layout, count,
               panel);
  };
  PackedRight packed(arithmetic, layout.taps / layout.taps_per_segment * length, layout.columns,
                     fill, lifetime);
  if (arithmetic == Arithmetic::kInt8 && simd::Int8PairsSaturate())
    packed.AvoidSaturation(length, !OftenSaturates(w, 2));
  return packed;
}

std::optional<MatMulOperand> ConstantWeights(const ConstantInputs& inputs, int w, int zero) {
  MatMulOperand weights{inputs[w], inputs[zero]};
  const DType dtype = weights.values.dtype();
  const bool is_supported = IsFloat(dtype) ? dtype != DType::kDouble && !weights.zero
                                           : dtype == DType::kInt8 || dtype == DType::kUint8;
  if (!is_supported || weights.values.size() == 0 || !weights.values.has_data() ||
      inputs.IsVariable(zero))
    return std::nullopt;
  return weights;
}

MatMulOperand Widened(const MatMulOperand& w) {
  if (!IsFloat(w.values.dtype())) return w;
  StatusOr<Tensor> floats = Convert(w.values, DType::kFloat);
  if (!floats.ok()) throw std::bad_alloc();
  return {*std::move(floats)};
}

std::optional<Preparation> PrepareMatrixAt(int w, int zero, const Op& op,
                                           const ConstantInputs& inputs) {
  const std::optional<MatMulOperand> weights = ConstantWeights(inputs, w, zero);
  if (!weights) return std::nullopt;
  // A vector is a column. Only floats take a batch of one matrix for that matrix.
  const Tensor& b = weights->values;
  if (b.rank() == 0 || (b.rank() > 2 && (!IsFloat(b.dtype()) || b.size() != b.dim(-2) * b.dim(-1))))
    return std::nullopt;
  const bool transposed = b.rank() > 1 && op.Flag("transB");
  const int64_t columns = b.rank() > 1 ? b.dim(transposed ? -2 : -1) : 1;
  if (!weights->CheckZero(columns).ok()) return std::nullopt;
  const WeightLayout layout = WeightLayout::OfMatrix(b.size() / columns, columns, transposed);
  const auto make = [=] {
    const bool is_half = weights->values.dtype() == DType::kFloat16;
    return Pack(is_half ? *weights : Widened(*weights), layout, PackedRight::kKept);
  };
  Preparation preparation{
      make, {w, zero}, {w}, std::string(transposed ? kTransposedMatrix : kMatrix)};
  if (b.dtype() == DType::kFloat || b.dtype() == DType::kFloat16) {
    preparation.restore = [dtype = b.dtype(), transposed](const std::any& packed) {
      return Unpack(std::any_cast<const PackedRight&>(packed), dtype, transposed);
    };
  }
  return preparation;
}

PackedRight PackedMatrix(const KernelContext& c, const MatMulOperand& w, const WeightLayout& layout,
                         int64_t left_rows) {
  if (const auto* prepared = c.state<PackedRight>()) return *prepared;
  if (w.values.dtype() != DType::kFloat) return Pack(w, layout, PackedRight::kBorrowed);
  return PackedRight::ForOneUse({w.values.data<float>(), layout.channels, layout.columns,
                                 layout.channel_stride, layout.column_stride},
                                left_rows);
}

Status ReadColumns(const PackedRight& b, absl::Span<const int64_t> indices, Tensor& y,
                   ThreadPool& pool) {
  const bool is_float = y.dtype() == DType::kFloat;
  ASSIGN_OR_RETURN(Tensor floats, is_float ? y : Temporary(DType::kFloat, y.shape()));
  pool.ParallelFor(std::ssize(indices), 8 * b.depth(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      float* row = floats.mutable_data<float>() + i * b.depth();
      if (indices[i] < 0) std::fill_n(row, b.depth(), 0);
      if (indices[i] >= 0) b.ReadColumn(indices[i], row);
    }
  });
  return is_float ? OkStatus() : ConvertInto(floats, y);
}

void MultiplyRows(const MatMulOperand& a, const PackedRight& b, const simd::Epilogue& y,
                  ThreadPool& pool) {
  const Tensor& x = a.values;
  const int64_t rows = Product(x.shape(), 0, x.rank() - 1);
  if (b.arithmetic() == Arithmetic::kInt16) return MultiplyInt16(a, rows, b, y, pool);
  if (b.arithmetic() == Arithmetic::kInt8) return MultiplyInt8(a, rows, b, y, pool);
  Multiply(Matrix::Of(x.data<float>(), rows, x.dim(-1)), b, y, pool);
}

}  // namespace tenon::core
