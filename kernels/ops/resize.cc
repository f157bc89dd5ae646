// Resize and Upsample. Every mode is separable, so the axes are resized one at a time.
#include "graph/operators/resize.h"

#include <cstring>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/size.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"
#include "kernels/math/interpolation.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {
namespace {

struct Axis {
  int64_t index;
  int64_t input;
  int64_t output;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
};

bool KeepsSize(const Axis& axis) { return axis.output == axis.input; }

using Axes = absl::InlinedVector<Axis, 6>;

struct Method {
  enum Mode : uint8_t { kNearest, kLinear, kCubic };
  enum Mapping : uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kTfHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kCrop,
  };
  enum Rounding : uint8_t { kPreferFloor, kPreferCeil, kFloor, kCeil, kByScale };

  static StatusOr<Method> Of(const Op& op) {
    ASSIGN_OR_RETURN(const int mode, Choice(op, "mode", "nearest", {"nearest", "linear", "cubic"}));
    if (op.opset() < 11) return Method{static_cast<Mode>(mode), kAsymmetric, kByScale};
    ASSIGN_OR_RETURN(
        const int mapping,
        Choice(op, "coordinate_transformation_mode", "half_pixel",
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
                "align_corners", "asymmetric", "tf_crop_and_resize"}));
    ASSIGN_OR_RETURN(const int rounding,
                     Choice(op, "nearest_mode", "round_prefer_floor",
                            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    return Method{static_cast<Mode>(mode),         static_cast<Mapping>(mapping),
                  static_cast<Rounding>(rounding), op.Flag("antialias"),
                  op.Flag("exclude_outside"),      op.Float("cubic_coeff_a", -0.75F)};
  }

  // Where in the input an output lies. In float, so that ties fall as they do in onnxruntime.
  float Source(const Axis& axis, int64_t position) const {
    const auto x = static_cast<float>(position);
    const auto input = static_cast<float>(axis.input);
    const auto output = static_cast<float>(axis.output);
    const float centred = (x + 0.5F) / axis.scale - 0.5F;
    switch (mapping) {
      case kHalfPixel:
        return centred;
      case kHalfPixelSymmetric:
        return static_cast<float>(input / 2 * (1 - output / (axis.scale * input)) +
                                  (x + 0.5) / axis.scale - 0.5);
      case kPytorchHalfPixel:
        return output > 1 ? centred : 0;
      case kTfHalfPixel:
        return (x + 0.5F) / axis.scale;
      case kAlignCorners:
        return output > 1 ? x * (input - 1) / (output - 1) : 0;
      case kAsymmetric:
        return x / axis.scale;
      case kCrop:
        break;
    }
    if (output == 1) return (axis.roi_start + axis.roi_end) * (input - 1) / 2;
    return axis.roi_start * (input - 1) +
           x * (axis.roi_end - axis.roi_start) * (input - 1) / (output - 1);
  }

  bool Extrapolates(const Axis& axis, int64_t position) const {
    if (mapping != kCrop) return false;
    const float source = Source(axis, position);
    return !(source >= 0 && source <= static_cast<float>(axis.input - 1));
  }

  float Round(float x, float scale) const {
    // A rounded scale can move a tie a little. onnxruntime allows for this much.
    if (const float tie = std::floor(x) + 0.5F; std::abs(x - tie) <= 1e-6F) x = tie;
    if (rounding == kPreferFloor) return std::ceil(x - 0.5F);
    if (rounding == kPreferCeil) return std::round(x);
    return rounding == kCeil || (rounding == kByScale && scale < 1) ? std::ceil(x) : std::floor(x);
  }

  Mode mode;
  Mapping mapping;
  Rounding rounding;
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_a = -0.75F;
};

// Each output along an axis is the weighted sum of `width` inputs.
struct Filter {
  int64_t width;
  Scratch<int64_t> sources;
  Scratch<double> weights;  // none for the nearest
};

Filter MakeFilter(const Method& method, const Axis& axis) {
  // Antialiasing widens the filter by as much as the axis shrinks.
  const double squeeze = method.antialias ? std::min(axis.scale, 1.0F) : 1;
  const auto reach =
      static_cast<int64_t>(std::ceil((method.mode == Method::kCubic ? 2 : 1) / squeeze));
  const bool nearest = method.mode == Method::kNearest;
  const int64_t width = nearest ? 1 : 2 * reach;
  Filter filter{width, Scratch<int64_t>(axis.output * width),
                Scratch<double>(nearest ? 0 : axis.output * width)};
  const auto clamp = [&](int64_t i) { return std::clamp<int64_t>(i, 0, axis.input - 1); };
  for (int64_t position = 0; position < axis.output; ++position) {
    const float x = method.Extrapolates(axis, position) ? 0 : method.Source(axis, position);
    if (nearest) {
      filter.sources[position] = clamp(static_cast<int64_t>(method.Round(x, axis.scale)));
      continue;
    }
    const absl::Span<double> weights = filter.weights.span().subspan(position * width, width);
    const int64_t first = static_cast<int64_t>(std::floor(x)) + 1 - reach;
    double total = 0;
    for (int64_t i = first; i < first + filter.width; ++i) {
      const double distance = (static_cast<double>(i) - x) * squeeze;
      const double weight = method.mode == Method::kCubic ? CubicWeight(distance, method.cubic_a)
                                                          : LinearWeight(distance);
      filter.sources[position * width + i - first] = clamp(i);
      weights[i - first] = method.exclude_outside && clamp(i) != i ? 0 : weight;
      total += weights[i - first];
    }
    for (double& weight : weights) weight /= total == 0 ? 1 : total;
  }
  return filter;
}

// These resize one slab of [axis, inner], and make its outputs [begin, end).
template <int64_t kWidth>
void Pick(const Filter& filter, const std::byte* in, std::byte* out, int64_t inner, int64_t begin,
          int64_t end) {
  const int64_t* sources = filter.sources.data();
  for (int64_t i = begin; i < end && inner == 1; ++i)
    std::memcpy(out + i * kWidth, in + sources[i] * kWidth, kWidth);
  for (int64_t i = begin; i < end && inner > 1; ++i)
    std::memcpy(out + i * inner * kWidth, in + sources[i] * inner * kWidth, inner * kWidth);
}

// kWidth is the filter's, or 0 for any.
template <class T, int kWidth>
void BlendElements(const Filter& filter, const T* weights, const T* in, T* __restrict out,
                   int64_t inner, int64_t begin, int64_t end) {
  const int64_t width = kWidth > 0 ? kWidth : filter.width;
  const int64_t* sources = filter.sources.data();
  for (int64_t j = 0; j < inner; ++j) {
    for (int64_t i = begin; i < end; ++i) {
      T sum = weights[i * width] * in[sources[i * width] * inner + j];
      for (int64_t k = i * width + 1; k < (i + 1) * width; ++k)
        sum += weights[k] * in[sources[k] * inner + j];
      out[i * inner + j] = sum;
    }
  }
}

void BlendFloats(const Filter& filter, const float* weights, const float* in, float* out,
                 int64_t inner, int64_t begin, int64_t end) {
  if (inner < 4) {
    const auto blend = filter.width == 2   ? BlendElements<float, 2>
                       : filter.width == 4 ? BlendElements<float, 4>
                                           : BlendElements<float, 0>;
    return blend(filter, weights, in, out, inner, begin, end);
  }
  const Scratch<const float*> rows(filter.width);
  for (int64_t i = begin; i < end; ++i) {
    for (int64_t k = 0; k < filter.width; ++k)
      rows[k] = in + filter.sources[i * filter.width + k] * inner;
    simd::BlendRows(rows.data(), weights + i * filter.width, filter.width, inner, out + i * inner);
  }
}

void ResizeAxis(const Filter& filter, const Axis& axis, const Tensor& x, Tensor& y,
                ThreadPool& pool) {
  const int64_t inner = Product(x.shape(), axis.index + 1);
  const Scratch<float> weights(std::ssize(filter.weights.span()));
  absl::c_copy(filter.weights.span(), weights.data());
  const auto resize = [&](int64_t slab, int64_t begin, int64_t end) {
    const int64_t from = slab * axis.input * inner;
    const int64_t to = slab * axis.output * inner;
    if (weights.span().empty()) {
      DispatchWidth(x.dtype(), [&]<int64_t kWidth>() {
        Pick<kWidth>(filter, x.data() + from * kWidth, y.mutable_data() + to * kWidth, inner, begin,
                     end);
      });
    } else if (x.dtype() == DType::kFloat) {
      BlendFloats(filter, weights.data(), x.data<float>() + from, y.mutable_data<float>() + to,
                  inner, begin, end);
    } else {
      BlendElements<double, 0>(filter, filter.weights.data(), x.data<double>() + from,
                               y.mutable_data<double>() + to, inner, begin, end);
    }
  };
  pool.ParallelFor(y.size() / inner, (inner / 4 + 1) * filter.width,
                   [&](int64_t begin, int64_t end) {
                     for (int64_t slab = begin / axis.output; slab * axis.output < end; ++slab) {
                       const int64_t first = slab * axis.output;
                       resize(slab, Max(begin - first, 0), Min(end - first, axis.output));
                     }
                   });
}

// Sets each axis's output and scale, from whichever of `scales` and `sizes` is not empty.
Status ReadSizes(const KernelContext& c, Axes& axes) {
  const Tensor given = c.Param("scales", ScalesInput(c.op()));
  const auto scales =
      given.dtype() == DType::kFloat ? given.values<float>() : absl::Span<const float>();
  Ints sizes = c.input(3).ToInts();
  if (!scales.empty() && !sizes.empty()) return Invalid("it has both scales and sizes");
  if (const size_t count = scales.size() + sizes.size(); count != axes.size())
    return Invalid("it has ", count, " scales or sizes for ", axes.size(), " axes");
  std::optional<float> common_scale;
  if (!sizes.empty() && KeepsAspectRatio(c.op())) {
    Ints input;
    for (const Axis& axis : axes) input.push_back(axis.input);
    ASSIGN_OR_RETURN(common_scale, FitAspectRatio(c.op(), input, sizes));
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = axes[i];
    if (sizes.empty()) {
      axis.scale = scales[i];
      ASSIGN_OR_RETURN(axis.output, ScaledSize(axis.input, axis.scale));
    } else if (common_scale && IsLeftOutOfFit(c.op(), i)) {
      axis.output = axis.input;
    } else {
      axis.output = sizes[i];
      axis.scale =
          common_scale.value_or(static_cast<float>(axis.output) / static_cast<float>(axis.input));
    }
  }
  return OkStatus();
}

// The axes that change, in the order that costs least: those that shrink from the outside in, and
// then the others from the inside out. The last axis is the slowest to resize.
StatusOr<Axes> PlanAxes(const KernelContext& c, const Method& method) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Ints listed, ResizedAxes(c.op(), x.rank()));
  const std::vector<double> roi =
      method.mapping == Method::kCrop ? c.input(1).ToDoubles() : std::vector<double>();
  if (!roi.empty() && roi.size() != 2 * listed.size())
    return Invalid("roi must have ", 2 * listed.size(), " elements");
  Axes axes;
  for (size_t i = 0; i < listed.size(); ++i) {
    axes.push_back({listed[i], x.shape()[listed[i]]});
    if (roi.empty()) continue;
    axes[i].roi_start = static_cast<float>(roi[i]);
    axes[i].roi_end = static_cast<float>(roi[i + listed.size()]);
  }
  RETURN_IF_ERROR(ReadSizes(c, axes));
  // As in onnxruntime, a scale of 1 does not crop, and no scale acts unless some size changes.
  if (absl::c_all_of(axes, KeepsSize)) return Axes();
  const auto stays = [](const Axis& axis) { return KeepsSize(axis) && axis.scale == 1; };
  axes.erase(std::remove_if(axes.begin(), axes.end(), stays), axes.end());
  absl::c_sort(axes, [](const Axis& a, const Axis& b) {
    const auto turn = [](const Axis& x) {
      return x.output < x.input ? x.index : INT32_MAX - x.index;
    };
    return turn(a) < turn(b);
  });
  return axes;
}

// Linear interpolation truncates, as in onnxruntime. The filters that may overshoot round.
Status ToIntegers(const Method& method, const Tensor& exact, Tensor& y) {
  const int bits = BitWidth(y.dtype()) - (IsSignedInteger(y.dtype()) ? 1 : 0);
  const double limit = std::ldexp(1.0, bits);
  const double low = IsSignedInteger(y.dtype()) ? -limit : 0;
  // Even when truncating, a sum that falls just short of a whole number is that number.
  const double slack = method.mode == Method::kLinear && !method.antialias ? 1e-6 : 0.5;
  std::vector<double> values = exact.ToDoubles();
  for (double& value : values) {
    value = std::trunc(
        std::clamp(value + std::copysign(slack, value), low, std::nextafter(limit, 0.0)));
  }
  return ConvertInto(Tensor(DType::kDouble, y.shape(), values.data(), nullptr), y);
}

Status Extrapolate(KernelContext& c, const Method& method, const Axis& axis, Tensor& y) {
  ASSIGN_OR_RETURN(const Tensor value,
                   Convert(Tensor::Scalar(c.op().Float("extrapolation_value", 0)), y.dtype()));
  const Ints strides = Strides(y.shape());
  Shape slice = y.shape();
  slice[axis.index] = 1;
  for (int64_t i = 0; i < axis.output; ++i) {
    if (!method.Extrapolates(axis, i)) continue;
    CopyRegion(slice, value, {0, Ints(y.rank(), 0)}, y, {i * strides[axis.index], strides},
               c.pool());
  }
  return OkStatus();
}

// Fills `y`, which is not empty.
Status Resample(const Method& method, Axes axes, Tensor x, Tensor& y, ThreadPool& pool) {
  // onnxruntime antialiases only the axes whose size changes.
  if (method.antialias) axes.erase(std::remove_if(axes.begin(), axes.end(), KeepsSize), axes.end());
  if (method.mode != Method::kNearest && !IsFloat(x.dtype())) {
    ASSIGN_OR_RETURN(x, Convert(x, DType::kDouble));
  }
  for (const Axis& axis : axes) {
    Shape shape = x.shape();
    shape[axis.index] = axis.output;
    const bool is_final = &axis == &axes.back() && x.dtype() == y.dtype();
    ASSIGN_OR_RETURN(Tensor next, is_final ? y : Temporary(x.dtype(), shape));
    ResizeAxis(MakeFilter(method, axis), axis, x, next, pool);
    x = std::move(next);
  }
  if (x.dtype() != y.dtype()) return ToIntegers(method, x, y);
  if (axes.empty()) CopyBroadcast(x, y, pool);
  return OkStatus();
}

StatusOr<Method> MethodFor(const KernelContext& c) {
  ASSIGN_OR_RETURN(const Method method, Method::Of(c.op()));
  const DType dtype = c.input(0).dtype();
  if (method.mode == Method::kNearest || IsFloat(dtype) || IsInteger(dtype)) return method;
  return Unsupported(dtype, " cannot be interpolated");
}

Status Resize(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const Method method, MethodFor(c));
  ASSIGN_OR_RETURN(const Axes axes, PlanAxes(c, method));
  Shape shape = x.shape();
  for (const Axis& axis : axes) shape[axis.index] = axis.output;
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  if (y.size() == 0) return OkStatus();
  if (x.size() == 0) return Invalid("an empty input cannot be resized to ", ToString(shape));
  RETURN_IF_ERROR(Resample(method, axes, x, y, c.pool()));
  for (const Axis& axis : axes) {
    if (method.mapping == Method::kCrop) RETURN_IF_ERROR(Extrapolate(c, method, axis, y));
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"Resize Upsample", 1, Resize}.Checking(CheckOperands<MethodFor>),
};

}  // namespace

absl::Span<const Kernel> ResizeKernels() { return kKernels; }

}  // namespace tenon::core
