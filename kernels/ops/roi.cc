// Poolings over regions of interest.
#include <cmath>
#include <limits>

#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

// The most samples along one axis of a region. It bounds the work that a wild region asks for.
constexpr float kMaxSamples = 1 << 20;

// A position between two pixels along one axis. Outside the image, both weights are 0.
template <class T>
struct Sample {
  int64_t low = 0;
  int64_t high = 0;
  T low_weight = 0;
  T high_weight = 0;
};

// The samples along one axis of a region, bin after bin.
template <class T>
struct Samples {
  static StatusOr<Samples> Of(const Op& op, T from, T to, int64_t bins, int64_t size) {
    const bool half_pixel = op.opset() >= 16 && op.String("coordinate_transformation_mode",
                                                          "half_pixel") == "half_pixel";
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
      for (int64_t j = 0; j < samples.per_bin; ++j)
        samples.Add(start + static_cast<T>(i) * bin + (static_cast<T>(j) + T{0.5}) * bin / per_bin,
                    size);
    }
    return samples;
  }

  void Add(T x, int64_t size) {
    Sample<T>& sample = all.emplace_back();
    if (!(x >= -1 && x <= static_cast<T>(size))) return;
    x = std::clamp<T>(x, 0, static_cast<T>(size - 1));
    sample.low = std::min(static_cast<int64_t>(x), size - 1);
    sample.high = std::min(sample.low + 1, size - 1);
    sample.high_weight = x - static_cast<T>(sample.low);
    sample.low_weight = 1 - sample.high_weight;
  }

  absl::Span<const Sample<T>> bin(int64_t i) const {
    return {all.data() + i * per_bin, static_cast<size_t>(per_bin)};
  }

  int64_t per_bin;
  std::vector<Sample<T>> all;
};

// The maximum is over the weighted corners of the samples, as in ONNX's tests and onnxruntime.
template <class T>
T PoolBin(const T* image, int64_t width, absl::Span<const Sample<T>> rows,
          absl::Span<const Sample<T>> columns, bool is_max) {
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
  return is_max ? result : result / static_cast<T>(rows.size() * columns.size());
}

template <class T>
Status AlignRegion(KernelContext& c, int64_t region, bool is_max, Tensor& y) {
  const Tensor& x = c.input(0);
  const T* box = c.input(1).data<T>() + 4 * region;
  const int64_t image = c.input(2).data<int64_t>()[region];
  if (image < 0 || image >= x.dim(0))
    return Invalid("the batch index ", image, " is outside a batch of ", x.dim(0));
  ASSIGN_OR_RETURN(const auto rows, Samples<T>::Of(c.op(), box[1], box[3], y.dim(2), x.dim(2)));
  ASSIGN_OR_RETURN(const auto columns, Samples<T>::Of(c.op(), box[0], box[2], y.dim(3), x.dim(3)));
  const int64_t cost = 8 * std::ssize(rows.all) * std::ssize(columns.all);
  c.pool().ParallelFor(x.dim(1), cost, [&](int64_t begin, int64_t end) {
    T* out = y.mutable_data<T>() + (region * y.dim(1) + begin) * y.dim(2) * y.dim(3);
    for (int64_t k = begin; k < end; ++k) {
      const T* channel = x.data<T>() + (image * x.dim(1) + k) * x.dim(2) * x.dim(3);
      for (int64_t i = 0; i < y.dim(2); ++i) {
        for (int64_t j = 0; j < y.dim(3); ++j)
          *out++ = PoolBin(channel, x.dim(3), rows.bin(i), columns.bin(j), is_max);
      }
    }
  });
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
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(),
                                      {c.input(1).dim(0), x.dim(1), c.op().Int("output_height", 1),
                                       c.op().Int("output_width", 1)}));
  if (y.size() == 0) return OkStatus();
  if (x.size() == 0) return Invalid("its regions lie in an empty image");
  return Dispatch(Floats(), x.dtype(), [&]<class T>() -> Status {
    for (int64_t region = 0; region < y.dim(0); ++region)
      RETURN_IF_ERROR(AlignRegion<T>(c, region, mode == 1, y));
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
    Kernel{"RoiAlign", 1, RoiAlign}.Checking(CheckAttributes<AlignMode>),
};

}  // namespace

absl::Span<const Kernel> RoiKernels() { return kKernels; }

}  // namespace tenon::core
