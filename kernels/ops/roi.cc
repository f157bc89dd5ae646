// Poolings over regions of interest.
#include <cmath>
#include <limits>

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "graph/operators/own_operators.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {
namespace {

// The most samples along one axis of a region. It bounds the work that a wild region asks for.
constexpr float kMaxSamples = 1 << 20;

bool HasHalfPixels(const Op& op) {
  return (op.opset() >= 16 || op.domain() == kOwnDomain) &&
         op.String("coordinate_transformation_mode", "half_pixel") == "half_pixel";
}

// A position between two pixels along one axis. Outside the image, both weights are 0.
template <class T>
struct Sample {
  int64_t low = 0;
  int64_t high = 0;
  T low_weight = 0;
  T high_weight = 0;
};

// The samples along one axis of a region, bin after bin. Of those outside the image, which all give
// the same, each bin keeps one.
template <class T>
struct Samples {
  static StatusOr<Samples> Of(const Op& op, T from, T to, int64_t bins, int64_t size) {
    const bool half_pixel = HasHalfPixels(op);
    const T scale = op.Float("spatial_scale", 1);
    const T shift = half_pixel ? T{0.5} : 0;
    const T start = from * scale - shift;
    const T extent = (to * scale - shift) - start;
    const T bin = (half_pixel ? extent : std::max<T>(extent, 1)) / static_cast<T>(bins);
    const int64_t ratio = op.Int("sampling_ratio", 0);
    const T per_bin = ratio > 0 ? static_cast<T>(ratio) : std::max<T>(std::ceil(bin), 0);
    if (!(per_bin * static_cast<T>(bins) <= kMaxSamples))
      return Invalid("a region from ", from, " to ", to, " needs too many samples");
    Samples samples{static_cast<int64_t>(per_bin)};
    for (int64_t i = 0; i < bins; ++i) {
      bool has_outside = false;
      for (int64_t j = 0; j < samples.per_bin; ++j) {
        const T x = start + static_cast<T>(i) * bin + (static_cast<T>(j) + T{0.5}) * bin / per_bin;
        if (x >= -1 && x <= static_cast<T>(size)) {
          samples.Add(x, size);
        } else if (!std::exchange(has_outside, true)) {
          samples.all.emplace_back();
        }
      }
      samples.starts.push_back(samples.all.size());
    }
    return samples;
  }

  void Add(T x, int64_t size) {
    Sample<T>& sample = all.emplace_back();
    x = std::clamp<T>(x, 0, static_cast<T>(size - 1));
    sample.low = std::min(static_cast<int64_t>(x), size - 1);
    sample.high = std::min(sample.low + 1, size - 1);
    sample.high_weight = x - static_cast<T>(sample.low);
    sample.low_weight = 1 - sample.high_weight;
  }

  absl::Span<const Sample<T>> bin(int64_t i) const {
    return {all.data() + starts[i], starts[i + 1] - starts[i]};
  }

  int64_t per_bin;
  std::vector<Sample<T>> all;
  absl::InlinedVector<size_t, 16> starts = {0};
};

// The maximum is over the weighted corners of the samples, as in ONNX's tests and onnxruntime.
template <class T>
T PoolBin(const T* image, int64_t width, absl::Span<const Sample<T>> rows,
          absl::Span<const Sample<T>> columns, int64_t count, bool is_max) {
  if (rows.empty() || columns.empty()) return 0;
  T result = is_max ? std::numeric_limits<T>::lowest() : 0;
  for (const Sample<T>& y : rows) {
    const T* upper = image + y.low * width;
    const T* lower = image + y.high * width;
    for (const Sample<T>& x : columns) {
      const T a = y.low_weight * x.low_weight * upper[x.low];
      const T b = y.low_weight * x.high_weight * upper[x.high];
      const T c = y.high_weight * x.low_weight * lower[x.low];
      const T d = y.high_weight * x.high_weight * lower[x.high];
      result = is_max ? std::max({result, a, b, c, d}) : result + (a + b + c + d);
    }
  }
  return is_max ? result : result / static_cast<T>(count);
}

template <class T>
void PoolChannelsFirst(const T* image, const Shape& x, const Samples<T>& rows,
                       const Samples<T>& columns, bool is_max, const Shape& y, T* out,
                       ThreadPool& pool) {
  const int64_t cost = 8 * std::ssize(rows.all) * std::ssize(columns.all);
  pool.ParallelFor(x[1], cost, [&](int64_t begin, int64_t end) {
    T* next = out + begin * y[2] * y[3];
    for (int64_t k = begin; k < end; ++k) {
      for (int64_t i = 0; i < y[2]; ++i) {
        for (int64_t j = 0; j < y[3]; ++j)
          *next++ = PoolBin(image + k * x[2] * x[3], x[3], rows.bin(i), columns.bin(j),
                            rows.per_bin * columns.per_bin, is_max);
      }
    }
  });
}

// The means, where the elements lie with their channels last. The shapes have theirs first.
void AverageChannelsLast(const float* image, const Shape& x, const Samples<float>& rows,
                         const Samples<float>& columns, const Shape& y, float* out,
                         ThreadPool& pool) {
  const int64_t corners = 4 * std::min(columns.per_bin, std::ssize(columns.all));
  const float share = 1 / static_cast<float>(rows.per_bin * columns.per_bin);
  pool.ParallelFor(y[2] * y[3], rows.per_bin * corners * x[1] / 4, [&](int64_t begin, int64_t end) {
    // The first is the sum so far.
    const Scratch<const float*> pixels(corners + 1);
    const Scratch<float> weights(corners + 1, 1);
    for (int64_t bin = begin; bin < end; ++bin) {
      float* mean = out + bin * x[1];
      std::fill_n(mean, x[1], 0);
      pixels[0] = mean;
      for (const Sample<float>& i : rows.bin(bin / y[3])) {
        int64_t count = 1;
        const auto add = [&](int64_t row, int64_t column, float weight) {
          pixels[count] = image + (row * x[3] + column) * x[1];
          weights[count++] = weight * share;
        };
        for (const Sample<float>& j : columns.bin(bin % y[3])) {
          add(i.low, j.low, i.low_weight * j.low_weight);
          add(i.low, j.high, i.low_weight * j.high_weight);
          add(i.high, j.low, i.high_weight * j.low_weight);
          add(i.high, j.high, i.high_weight * j.high_weight);
        }
        simd::BlendRows(pixels.data(), weights.data(), count, x[1], mean);
      }
    }
  });
}

bool HasChannelsLast(const Op& op) { return op.domain() == kOwnDomain; }

// `x` and `y` are the shapes of its input and of `output`, with the channels first.
template <class T>
Status AlignRegion(KernelContext& c, int64_t region, bool is_max, const Shape& x, const Shape& y,
                   Tensor& output) {
  const T* box = c.input(1).data<T>() + 4 * region;
  const int64_t index = c.input(2).data<int64_t>()[region];
  if (index < 0 || index >= x[0])
    return Invalid("the batch index ", index, " is outside a batch of ", x[0]);
  ASSIGN_OR_RETURN(const auto rows, Samples<T>::Of(c.op(), box[1], box[3], y[2], x[2]));
  ASSIGN_OR_RETURN(const auto columns, Samples<T>::Of(c.op(), box[0], box[2], y[3], x[3]));
  const T* image = c.input(0).data<T>() + index * Product(x, 1);
  T* out = output.mutable_data<T>() + region * Product(y, 1);
  if (!HasChannelsLast(c.op())) {
    PoolChannelsFirst(image, x, rows, columns, is_max, y, out, c.pool());
  } else if constexpr (std::is_same_v<T, float>) {
    AverageChannelsLast(image, x, rows, columns, y, out, c.pool());
  }
  return OkStatus();
}

StatusOr<int> AlignMode(const Op& op) {
  RETURN_IF_ERROR(Choice(op, "coordinate_transformation_mode", "half_pixel",
                         {"half_pixel", "output_half_pixel"})
                      .status());
  return Choice(op, "mode", "avg", {"avg", "max"});
}

Status RoiAlign(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "X", x.dtype(), Shape(4, kAnySize)));
  RETURN_IF_ERROR(CheckInput(c, 1, "rois", x.dtype(), {kAnySize, 4}));
  RETURN_IF_ERROR(CheckInput(c, 2, "batch_indices", DType::kInt64, {c.input(1).dim(0)}));
  ASSIGN_OR_RETURN(const int mode, AlignMode(c.op()));
  const bool channels_last = HasChannelsLast(c.op());
  if (channels_last && (mode != 0 || x.dtype() != DType::kFloat))
    return Invalid("with the channels last, it only averages floats");
  const Shape image = channels_last ? ChannelsFirst(x.shape()) : x.shape();
  const Shape pooled = {c.input(1).dim(0), image[1], c.op().Int("output_height", 1),
                        c.op().Int("output_width", 1)};
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), channels_last ? ChannelsLast(pooled) : pooled));
  if (y.size() == 0) return OkStatus();
  if (x.size() == 0) return Invalid("its regions lie in an empty image");
  return Dispatch(Floats(), x.dtype(), [&]<class T>() -> Status {
    for (int64_t region = 0; region < y.dim(0); ++region)
      RETURN_IF_ERROR(AlignRegion<T>(c, region, mode == 1, image, pooled, y));
    return OkStatus();
  });
}

// The pixels [first, second) of one of the bins between two corners, both of which are included.
std::pair<int64_t, int64_t> Bin(float from, float to, int64_t bin, int64_t bins, int64_t size) {
  const float length = std::max(to - from + 1, 1.0F) / static_cast<float>(bins);
  const auto clamp = [&](float x) {
    return x > 0 ? static_cast<int64_t>(std::min<double>(x, static_cast<double>(size))) : 0;
  };
  return {clamp(from + std::floor(static_cast<float>(bin) * length)),
          clamp(from + std::ceil(static_cast<float>(bin + 1) * length))};
}

// The maxima of one channel, for corners that are in pixels. An empty bin gives 0.
void PoolRegion(const float* channel, const Shape& x, const std::array<float, 4>& box,
                const Ints& pooled, float* out) {
  for (int64_t i = 0; i < pooled[0] * pooled[1]; ++i) {
    const auto [top, bottom] = Bin(box[1], box[3], i / pooled[1], pooled[0], x[2]);
    const auto [left, right] = Bin(box[0], box[2], i % pooled[1], pooled[1], x[3]);
    out[i] = top < bottom && left < right ? std::numeric_limits<float>::lowest() : 0;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t j = left; j < right; ++j) out[i] = std::max(out[i], channel[row * x[3] + j]);
    }
  }
}

Status MaxRoiPool(KernelContext& c) {
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "X", DType::kFloat, Shape(4, kAnySize)));
  RETURN_IF_ERROR(CheckInput(c, 1, "rois", DType::kFloat, {kAnySize, 5}));
  const Ints pooled = c.op().IntList("pooled_shape");
  if (pooled.size() != 2) return Invalid("pooled_shape must have 2 elements");
  const float scale = c.op().Float("spatial_scale", 1);
  ASSIGN_OR_RETURN(Tensor y,
                   c.Output(0, x.dtype(), {c.input(1).dim(0), x.dim(1), pooled[0], pooled[1]}));
  for (int64_t region = 0; region < y.dim(0); ++region) {
    const float* roi = c.input(1).data<float>() + 5 * region;
    if (!(roi[0] >= 0 && roi[0] < static_cast<double>(x.dim(0))))
      return Invalid("the batch index ", roi[0], " is outside a batch of ", x.dim(0));
    std::array<float, 4> box{};
    std::transform(roi + 1, roi + 5, box.begin(), [=](float v) { return std::round(v * scale); });
    for (int64_t k = 0; k < x.dim(1); ++k) {
      const int64_t channel = static_cast<int64_t>(roi[0]) * x.dim(1) + k;
      PoolRegion(x.data<float>() + channel * x.dim(2) * x.dim(3), x.shape(), box, pooled,
                 y.mutable_data<float>() + (region * x.dim(1) + k) * pooled[0] * pooled[1]);
    }
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"MaxRoiPool", 1, MaxRoiPool}.Checking(RefuseDoubles),
    Kernel{"RoiAlign tenon.RoiAlign", 1, RoiAlign}.Checking(CheckAttributes<AlignMode>),
};

}  // namespace

absl::Span<const Kernel> RoiKernels() { return kKernels; }

}  // namespace tenon::core
