#include "kernels/product/convolution.h"

#include <cstring>
#include <numeric>

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "kernels/loops/strided.h"
#include "kernels/product/depthwise.h"
#include "kernels/product/winograd.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

using simd::Arithmetic;

// A padded band of the image should stay in the L2 cache.
constexpr int64_t kBandBytes = int64_t{192} << 10;

struct Filters {
  int64_t bytes() const { return std::ssize(groups) * groups[0].bytes(); }
  Arithmetic arithmetic() const { return groups[0].arithmetic(); }

  int64_t taps_per_segment;
  int64_t segment_length;
  std::vector<PackedRight> groups;
  std::optional<DepthwiseFilters> depthwise;  // in place of all the above
};

// Whether so few filters leave so many lanes of a panel empty that dot products are quicker. The
// costs are in vector operations for each window.
bool PrefersColumns(const WeightLayout& l) {
  constexpr int64_t kReduction = 8;
  const int64_t lanes = simd::PanelWidth() / 2;
  const int64_t vectors =
      l.taps / l.taps_per_segment * CeilDiv(l.taps_per_segment * l.channels, lanes);
  const int64_t columns = l.columns == 1 ? 2 : CeilDiv(l.columns, 4) * 4;
  return l.columns < lanes && 4 * columns * (vectors + kReduction) < 3 * l.taps * l.channels;
}

PackedRight PackColumns(const float* w, const WeightLayout& l) {
  const int64_t depth = l.taps * l.channels;
  const Bytes columns = AllocateWeights(l.columns * depth, sizeof(float));
  for (int64_t j = 0; j < l.columns; ++j) {
    simd::Transpose(w + l.offset + j * depth, l.taps, l.channels, l.taps,
                    columns.get() + j * depth * sizeof(float), l.channels);
  }
  return PackedRight::OfColumns(columns, depth, l.columns);
}

// Whether a row of the window reads adjacent elements of the image.
bool RowIsContiguous(const Op& op) {
  const Ints dilations = op.IntList("dilations");
  return op.Int("group", 1) == 1 && (dilations.empty() || dilations.back() == 1);
}

Filters PackFilters(const MatMulOperand& w, int64_t groups, bool row_is_contiguous) {
  const int64_t filters = w.values.dim(0) / groups;
  const int64_t channels = w.values.dim(1);
  const int64_t taps = Product(w.values.shape(), 2);
  const int64_t row = w.values.dim(-1);
  if (DepthwiseFilters::Fit(w, groups)) return {.depthwise = DepthwiseFilters(w)};
  WeightLayout layout{filters, channels * taps, channels, taps, taps, row_is_contiguous ? row : 1};
  const Arithmetic arithmetic = ArithmeticFor(w);
  Filters packed{layout.taps_per_segment, SegmentLength(layout, arithmetic)};
  for (; layout.first_zero < w.values.dim(0); layout.first_zero += filters) {
    layout.offset = layout.first_zero * layout.column_stride;
    packed.groups.push_back(w.is_float() && PrefersColumns(layout)
                                ? PackColumns(w.values.data<float>(), layout)
                                : Pack(w, layout, arithmetic, PackedRight::kKept));
  }
  return packed;
}

// Some images, and some of their outputs along the first spatial axis.
struct Band {
  int64_t first_image;
  int64_t images;
  int64_t first_row;
  int64_t rows;
};

class Convolution {
 public:
  Convolution(const WindowPlan& plan, const MatMulOperand& x, const Filters& w,
              const simd::Epilogue& y, ThreadPool& pool)
      : plan_(plan),
        x_(x),
        w_(w),
        y_(y),
        pool_(pool),
        channels_(x.values.dim(-1)),
        element_bytes_(ElementBytes(w.arithmetic())),
        zero_(w.arithmetic() == Arithmetic::kInt8 ? x.ZeroAt(0) + x.sign() : 0) {}

  Status Run() const {
    const Band whole{0, x_.values.dim(0), 0, plan_.output[0]};
    if (CanReadInPlace()) {
      MultiplyWindows(x_.values.data(), x_.values.shape(), whole);
      return OkStatus();
    }
    ASSIGN_OR_RETURN(const int64_t floats, ByteSize(DType::kFloat, PaddedShape(whole)));
    const int64_t bytes = floats / 4 * element_bytes_;
    // Where the weights are the larger operand, threads share them out instead.
    const int64_t threads = pool_.threads();
    const int64_t wanted = w_.bytes() > Max(bytes, kBandBytes)
                               ? 1
                               : CeilDiv(CeilDiv(bytes + 1, kBandBytes), threads) * threads;
    // A band is several windows high, or most of it would be copied twice.
    const int64_t most = Max(whole.rows * plan_.window[0].stride / (2 * plan_.window[0].span()), 1);
    const int64_t stacks = Min(wanted, whole.images);
    const int64_t cuts =
        stacks < whole.images ? 1 : Min(CeilDiv(wanted, stacks), Min(most, whole.rows));
    const int64_t cost =
        whole.images * Product(plan_.output) / (stacks * cuts) * (w_.bytes() / 64 + channels_);
    pool_.ParallelFor(stacks * cuts, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t image = whole.images * (i / cuts) / stacks;
        const int64_t row = whole.rows * (i % cuts) / cuts;
        RunBand({image, whole.images * (i / cuts + 1) / stacks - image, row,
                 whole.rows * (i % cuts + 1) / cuts - row});
      }
    });
    return OkStatus();
  }

 private:
  bool CanReadInPlace() const {
    const auto is_padded = [](const WindowAxis& axis) {
      return axis.pad_begin != 0 || axis.pad_end > 0;
    };
    if (std::ranges::any_of(plan_.window, is_padded)) return false;
    const int64_t segment = w_.taps_per_segment * channels_ / std::ssize(w_.groups);
    return w_.arithmetic() == Arithmetic::kFloats ||
           (w_.arithmetic() == Arithmetic::kInt8 && !x_.is_signed() &&
            segment % simd::kCellBytes == 0);
  }

  // All that the band's windows cover.
  Shape PaddedShape(const Band& band) const {
    Shape shape = {band.images};
    for (size_t i = 0; i < plan_.window.size(); ++i) {
      shape.push_back(((i == 0 ? band.rows : plan_.output[i]) - 1) * plan_.window[i].stride +
                      plan_.window[i].span());
    }
    shape.push_back(channels_);
    return shape;
  }

  void RunBand(const Band& band) const {
    const Shape shape = PaddedShape(band);
    const int64_t bytes = Product(shape) * element_bytes_;
    // The last cell of integers may reach past the last window.
    constexpr int64_t kOverread = simd::kCellBytes;
    const Scratch<std::byte> padded(bytes + kOverread);
    std::memset(&padded[bytes], 0, kOverread);
    const int64_t line_bytes = shape[shape.size() - 2] * channels_ * element_bytes_;
    pool_.ParallelFor(line_bytes == 0 ? 0 : bytes / line_bytes, line_bytes / 16,
                      [&](int64_t begin, int64_t end) {
                        for (int64_t i = begin; i < end; ++i)
                          CopyLine(band, shape, i, &padded[i * line_bytes]);
                      });
    MultiplyWindows(padded.data(), shape, band);
  }

  // Where the band's padded copy starts in the input, along a spatial axis.
  int64_t Origin(const Band& band, size_t axis) const {
    return (axis == 0 ? band.first_row * plan_.window[0].stride : 0) - plan_.window[axis].pad_begin;
  }

  // A line runs along the last spatial axis.
  void CopyLine(const Band& band, const Shape& shape, int64_t line, std::byte* to) const {
    const size_t last = plan_.window.size() - 1;
    const int64_t length = shape[last + 1];
    const int64_t before = std::clamp<int64_t>(-Origin(band, last), 0, length);
    int64_t pixel = Origin(band, last) + before;
    int64_t count = std::clamp<int64_t>(plan_.input[last] - pixel, 0, length - before);
    int64_t stride = plan_.input[last];
    for (size_t axis = last; axis-- > 0; stride *= plan_.input[axis]) {
      const int64_t at = Origin(band, axis) + line % shape[axis + 1];
      if (at < 0 || at >= plan_.input[axis]) count = 0;
      pixel += count > 0 ? at * stride : 0;
      line /= shape[axis + 1];
    }
    const int64_t pixel_bytes = channels_ * element_bytes_;
    std::memset(to, zero_, before * pixel_bytes);
    std::memset(to + (before + count) * pixel_bytes, zero_,
                (length - before - count) * pixel_bytes);
    if (count > 0)
      Widen((pixel + (band.first_image + line) * stride) * channels_, count * channels_,
            to + before * pixel_bytes);
  }

  void Widen(int64_t first, int64_t count, std::byte* to) const {
    if (x_.is_float()) {
      std::memcpy(to, x_.values.data<float>() + first, count * sizeof(float));
    } else if (w_.arithmetic() == Arithmetic::kInt8) {
      x_.CopyUnsigned(first, count, to);
    } else {
      simd::Centre(x_.values.data() + first, reinterpret_cast<int16_t*>(to), count,
                   {x_.is_signed(), x_.ZeroAt(0)});
    }
  }

  // `image` has this shape, and starts at the band's first window.
  void MultiplyWindows(const std::byte* image, const Shape& shape, const Band& band) const {
    Ints strides = Strides(shape);
    for (int64_t& stride : strides) stride *= element_bytes_;
    Left left{.data = image, .counts = {band.images}, .strides = {strides[0]}, .zero = zero_};
    Ints tap_strides;
    for (size_t i = 0; i < plan_.window.size(); ++i) {
      left.counts.push_back(i == 0 ? band.rows : plan_.output[i]);
      left.strides.push_back(strides[i + 1] * plan_.window[i].stride);
      tap_strides.push_back(strides[i + 1] * plan_.window[i].dilation);
    }
    Shape starts = plan_.kernel;
    starts.back() /= w_.taps_per_segment;
    const Scratch<int64_t> segments(Product(starts));
    Ints tap(starts.size());
    for (int64_t& segment : segments.span()) {
      segment = std::inner_product(tap.begin(), tap.end(), tap_strides.begin(), int64_t{0});
      NextIndex(tap, starts);
    }
    left.terms = {segments.span(), w_.segment_length};
    const int64_t row =
        (band.first_image * plan_.output[0] + band.first_row) * Product(plan_.output, 1);
    for (size_t g = 0; g < w_.groups.size(); ++g) {
      const PackedRight& group = w_.groups[g];
      Multiply(left, group, y_.From(row, static_cast<int64_t>(g) * group.columns()), pool_);
      left.data += channels_ / std::ssize(w_.groups) * element_bytes_;
    }
  }

  const WindowPlan& plan_;
  const MatMulOperand& x_;
  const Filters& w_;
  const simd::Epilogue& y_;
  ThreadPool& pool_;
  const int64_t channels_;
  const int64_t element_bytes_;  // as the product reads them
  const int zero_;               // the byte that pads the image
};

}  // namespace

Status Convolve(KernelContext& c, const WindowPlan& plan, const MatMulOperand& x,
                const MatMulOperand& w, const simd::Epilogue& y) {
  RETURN_IF_ERROR(x.CheckZero(1));
  RETURN_IF_ERROR(w.CheckZero(w.values.dim(0)));
  const auto convolve = [&](const Filters& filters) {
    if (filters.depthwise) {
      filters.depthwise->Convolve(plan, x, y, c.pool());
      return OkStatus();
    }
    if (c.op().Flag("winograd") && filters.groups.size() == 1 &&
        ConvolveByWinograd(plan, x.values, filters.groups[0], y, c.pool()))
      return OkStatus();
    return Convolution(plan, x, filters, y, c.pool()).Run();
  };
  const auto* prepared = c.state<Filters>();
  return prepared ? convolve(*prepared)
                  : convolve(PackFilters(w, c.op().Int("group", 1), RowIsContiguous(c.op())));
}

std::optional<Preparation> PrepareFiltersAt(int w, int zero, const Op& op,
                                            const ConstantInputs& inputs) {
  const std::optional<MatMulOperand> weights = ConstantWeights(inputs, w, zero);
  const int64_t groups = op.Int("group", 1);
  if (!weights || weights->values.rank() < 3 || groups < 1 ||
      weights->values.dim(0) % groups != 0 || !weights->CheckZero(weights->values.dim(0)).ok())
    return std::nullopt;
  const bool contiguous = RowIsContiguous(op);
  return Preparation{[=] { return PackFilters(Widened(*weights), groups, contiguous); },
                     {w, zero},
                     {w},
                     absl::StrCat(contiguous ? "rows" : "taps", " in ", groups, " groups")};
}

Status ConvolveChannelsFirst(KernelContext& c, const WindowPlan& plan, const MatMulOperand& x,
                             const MatMulOperand& w, const float* bias, Tensor& y) {
  if (y.size() == 0) return OkStatus();
  ASSIGN_OR_RETURN(const Tensor image, Transposed(x.values, ToChannelsLast(y.rank()), c.pool()));
  ASSIGN_OR_RETURN(Tensor result, Temporary(y.dtype(), ChannelsLast(y.shape())));
  RETURN_IF_ERROR(
      Convolve(c, plan, {image, x.zero}, w,
               {.y = result.mutable_data(), .stride = y.dim(1), .dtype = y.dtype(), .bias = bias}));
  CopyTransposed(result, ToChannelsFirst(y.rank()), y, c.pool());
  return OkStatus();
}

}  // namespace tenon::core
