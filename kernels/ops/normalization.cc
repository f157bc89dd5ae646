// Normalizations by channel.
#include <cmath>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/loops/lanes.h"
#include "kernels/math/moments.h"

namespace tenon::core {
namespace {

template <class T>
void Standardize(const T* in, int64_t count, double mean, double gain, double bias, T* out) {
  std::transform(in, in + count, out,
                 [mean = static_cast<T>(mean), gain = static_cast<T>(gain),
                  bias = static_cast<T>(bias)](T x) { return (x - mean) * gain + bias; });
}

// Over all images. `y` is scratch.
template <class T>
Moments ChannelMoments(const Tensor& x, int64_t channel, int64_t channels, int64_t plane,
                       Tensor& y) {
  std::vector<Moments> images;
  for (int64_t at = channel * plane; at < x.size(); at += channels * plane)
    images.push_back(MomentsOf(x.data<T>() + at, plane, y.mutable_data<T>() + at));
  if (images.empty()) return {NAN, NAN};
  const auto count = static_cast<double>(images.size());
  Moments all{0, 0};
  for (const Moments& image : images) all.mean += image.mean / count;
  for (const Moments& image : images)
    all.variance += (image.variance + std::pow(image.mean - all.mean, 2)) / count;
  return all;
}

// Output `i` is input `given`, moved towards what this batch has.
Status UpdateRunning(KernelContext& c, int i, const Tensor& given,
                     const std::vector<double>& seen) {
  const double momentum = c.op().Float("momentum", 0.9F);
  std::vector<double> running = given.ToDoubles();
  for (size_t k = 0; k < seen.size(); ++k)
    running[k] = running[k] * momentum + seen[k] * (1 - momentum);
  ASSIGN_OR_RETURN(Tensor result, c.Output(i, given.dtype(), given.shape()));
  return ConvertInto(Tensor::Of<double>(given.shape(), running), result);
}

// Output `i` is like the scale.
Status OutputStatistic(KernelContext& c, int i, const std::vector<double>& values) {
  ASSIGN_OR_RETURN(Tensor result, c.Output(i, c.input(1).dtype(), c.input(1).shape()));
  return ConvertInto(Tensor::Of<double>(result.shape(), values), result);
}

Status CheckBatchNormalization(KernelContext& c) {
  if (c.num_outputs() == 1 || c.op().opset() < 14 || c.op().Flag("training_mode"))
    return OkStatus();
  return Invalid("the outputs for statistics need training_mode");
}

Status BatchNormalization(KernelContext& c) {
  RETURN_IF_ERROR(CheckBatchNormalization(c));
  // Before opset 14, only the outputs say so.
  const bool training = c.op().Flag("training_mode", c.num_outputs() > 1);
  const Tensor& x = c.input(0);
  // With spatial = 0, each position of an image is a channel.
  const int first_shared = c.op().Flag("spatial", true) ? 2 : x.rank();
  const int64_t channels = Product(x.shape(), 1, first_shared);
  const int64_t plane = Product(x.shape(), first_shared);
  for (int i = 1; i < 5; ++i) {
    if (c.input(i).size() != channels)
      return Invalid("its input ", i, " must have ", channels, " elements");
    if (c.input(i).rank() != 1 && c.op().Flag("spatial", true))
      return Invalid("its input ", i, " must be a vector");
  }
  const std::vector<double> scale = c.input(1).ToDoubles();
  const std::vector<double> bias = c.input(2).ToDoubles();
  std::vector<double> mean = c.input(3).ToDoubles();
  std::vector<double> variance = c.input(4).ToDoubles();
  const double epsilon = c.op().Float("epsilon", 1e-5F);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  RETURN_IF_ERROR(Dispatch(Floats(), x.dtype(), [&]<class T>() {
    for (int64_t k = 0; training && k < channels; ++k) {
      const Moments moments = ChannelMoments<T>(x, k, channels, plane, y);
      mean[k] = moments.mean;
      variance[k] = moments.variance;
    }
    c.pool().ParallelFor(x.size() / std::max<int64_t>(plane, 1), plane,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t i = begin; i < end; ++i) {
                             const int64_t k = i % channels;
                             Standardize(x.data<T>() + i * plane, plane, mean[k],
                                         scale[k] / std::sqrt(variance[k] + epsilon), bias[k],
                                         y.mutable_data<T>() + i * plane);
                           }
                         });
    return OkStatus();
  }));
  if (!training) return OkStatus();
  RETURN_IF_ERROR(UpdateRunning(c, 1, c.input(3), mean));
  RETURN_IF_ERROR(UpdateRunning(c, 2, c.input(4), variance));
  RETURN_IF_ERROR(OutputStatistic(c, 3, mean));
  // As in onnxruntime, saved_var is the inverse of the deviation.
  for (double& value : variance) value = 1 / std::sqrt(value + epsilon);
  return OutputStatistic(c, 4, variance);
}

Status InstanceNormalization(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() < 2) return Invalid("its input must have a rank of 2 or more");
  RETURN_IF_ERROR(CheckInput(c, 1, "scale", x.dtype(), {x.dim(1)}));
  RETURN_IF_ERROR(CheckInput(c, 2, "B", x.dtype(), {x.dim(1)}));
  const double epsilon = c.op().Float("epsilon", 1e-5F);
  const int64_t plane = Product(x.shape(), 2);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (y.size() == 0) return OkStatus();
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    c.pool().ParallelFor(x.size() / plane, 2 * plane, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* in = x.data<T>() + i * plane;
        T* out = y.mutable_data<T>() + i * plane;
        const Moments moments = MomentsOf(in, plane, out);
        const int64_t k = i % x.dim(1);
        Standardize(in, plane, moments.mean,
                    c.input(1).data<T>()[k] * moments.InverseDeviation(epsilon),
                    c.input(2).data<T>()[k], out);
      }
    });
    return OkStatus();
  });
}

Status GroupNormalization(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() < 2) return Invalid("its input must have a rank of 2 or more");
  const int64_t groups = c.op().Int("num_groups", 0);
  if (groups < 1 || x.dim(1) % groups != 0)
    return Invalid("its ", x.dim(1), " channels do not split into ", groups, " groups");
  // Before opset 21, the channels of a group share their scale and their bias.
  const int64_t parts = c.op().opset() < 21 ? groups : x.dim(1);
  for (const int i : {1, 2}) {
    if (c.input(i).size() != parts && c.input(i).size() != 1)
      return Invalid("its input ", i, " must have ", parts, " elements");
  }
  const double epsilon = c.op().Float("epsilon", 1e-5F);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (y.size() == 0) return OkStatus();
  const int64_t group_size = Product(x.shape(), 1) / groups;
  const int64_t part_size = Product(x.shape(), 1) / parts;
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    const absl::Span<const T> scale = c.input(1).values<T>();
    const absl::Span<const T> bias = c.input(2).values<T>();
    c.pool().ParallelFor(x.dim(0) * groups, 2 * group_size, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * group_size; first < end * group_size; first += group_size) {
        const Moments moments =
            MomentsOf(x.data<T>() + first, group_size, y.mutable_data<T>() + first);
        for (int64_t at = first; at < first + group_size; at += part_size) {
          Standardize(x.data<T>() + at, part_size, moments.mean,
                      scale[at / part_size % scale.size()] * moments.InverseDeviation(epsilon),
                      bias[at / part_size % bias.size()], y.mutable_data<T>() + at);
        }
      }
    });
    return OkStatus();
  });
}

// As in onnxruntime, an axis that the input lacks is passed over.
StatusOr<AxisMask> NormalizedAxes(const Op& op, int rank) {
  AxisMask mask(rank, false);
  const Ints fallback = op.Flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
  for (const int64_t axis : op.IntList("axes", fallback)) {
    if (axis >= -rank && axis < rank) mask[axis < 0 ? axis + rank : axis] = true;
  }
  if (op.Has("axes") && op.IntList("axes").empty()) return AxisMask(rank, true);
  if (std::ranges::count(mask, true) == 0)
    return Invalid("its input has too low a rank for its axes");
  return mask;
}

// onnxruntime has it before opset 9 too, with across_channels and normalize_variance.
Status MeanVarianceNormalization(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 1, 1));
  const Tensor& x = c.input(0);
  if (!x) return Invalid("its input is missing");
  ASSIGN_OR_RETURN(const AxisMask mask, NormalizedAxes(c.op(), x.rank()));
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  const bool scales = c.op().Flag("normalize_variance", true);
  const double epsilon = c.op().opset() < 29 ? 0 : c.op().Float("epsilon", 1e-9F);
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    return lanes.Transform(y, 4, [&](int64_t i, void* out) {
      const T* in = lanes.lane<T>(i).data();
      const Moments moments = MomentsOf(in, lanes.length(), static_cast<T*>(out));
      Standardize(in, lanes.length(), moments.mean,
                  scales ? 1 / (std::sqrt(moments.variance) + epsilon) : 1, 0,
                  static_cast<T*>(out));
    });
  });
}

Status Lrn(KernelContext& c) {
  const Tensor& x = c.input(0);
  const int64_t size = c.op().Int("size", 0);
  if (x.rank() < 2) return Invalid("its input must have a rank of 2 or more");
  if (size < 1) return Invalid("size must be positive");
  const int64_t plane = Product(x.shape(), 2);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  if (y.size() == 0) return OkStatus();
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    const T gain = c.op().Float("alpha", 1e-4F) / static_cast<T>(size);
    const T power = -c.op().Float("beta", 0.75F);
    const T bias = c.op().Float("bias", 1);
    c.pool().ParallelFor(x.size() / plane, 20 * plane, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* in = x.data<T>() + i * plane;
        T* out = y.mutable_data<T>() + i * plane;
        const int64_t channel = i % x.dim(1);
        const int64_t last = std::min(size / 2, x.dim(1) - 1 - channel);
        std::fill_n(out, plane, 0);
        for (int64_t k = -std::min((size - 1) / 2, channel); k <= last; ++k) {
          for (int64_t j = 0; j < plane; ++j) out[j] += in[k * plane + j] * in[k * plane + j];
        }
        for (int64_t j = 0; j < plane; ++j) out[j] = in[j] * std::pow(bias + gain * out[j], power);
      }
    });
    return OkStatus();
  });
}

Status LpNormalization(KernelContext& c) {
  const Tensor& x = c.input(0);
  const int64_t p = c.op().Int("p", 2);
  if (p != 1 && p != 2) return Invalid("p must be 1 or 2");
  ASSIGN_OR_RETURN(const AxisMask mask, ResolveAxes({c.op().Int("axis", -1)}, x.rank()));
  ASSIGN_OR_RETURN(const Lanes lanes, Lanes::Of(x, mask, c.pool()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    return lanes.Transform(y, 4, [&](int64_t i, void* out) {
      double norm = 0;
      for (const double value : lanes.lane<T>(i)) norm += p == 1 ? std::abs(value) : value * value;
      if (p == 2) norm = std::sqrt(norm);
      std::ranges::transform(lanes.lane<T>(i), static_cast<T*>(out),
                             [=](T value) { return static_cast<T>(norm == 0 ? 0 : value / norm); });
    });
  });
}

constexpr Kernel kKernels[] = {
    Kernel{"BatchNormalization", 1, BatchNormalization}.Checking(CheckBatchNormalization),
    {"GroupNormalization", 1, GroupNormalization},
    {"InstanceNormalization", 1, InstanceNormalization},
    {"LRN", 1, Lrn},
    {"LpNormalization", 1, LpNormalization},
    {"MeanVarianceNormalization", 1, MeanVarianceNormalization},
};

}  // namespace

absl::Span<const Kernel> NormalizationKernels() { return kKernels; }

}  // namespace tenon::core
