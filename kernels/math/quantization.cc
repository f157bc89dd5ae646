#include "kernels/math/quantization.h"

#include <cmath>

#include "graph/operators/axes.h"
#include "graph/operators/quantization.h"
#include "kernels/base/convert.h"
#include "kernels/base/dispatch.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

// y = f(x, scale, zero)
template <class From, class To, class F>
void MapWithParams(const Tensor& x, const QuantizationParams& params, Tensor& y, ThreadPool& pool,
                   F f) {
  const RowWalk walk(x.shape(),
                     {Strides(x.shape()), BroadcastStrides(params.scale.shape(), x.rank()),
                      BroadcastStrides(params.zero.shape(), x.rank())});
  walk.Run(pool, 1, [&](const RowWalk::Offsets& at, int64_t count) {
    // A store of a byte may alias anything but a local, which would keep the loops scalar.
    const F element = f;
    const RowWalk::Offsets steps = walk.steps();
    const From* from = x.data<From>() + at[0];
    To* to = y.mutable_data<To>() + at[0];
    const float* scales = params.scale.data<float>() + at[1];
    const float* zeros = params.zero.data<float>() + at[2];
    const float scale = *scales;
    const float zero = *zeros;
    if (steps[1] == 0 && steps[2] == 0) {
      for (int64_t i = 0; i < count; ++i) to[i] = element(from[i], scale, zero);
    } else {
      for (int64_t i = 0; i < count; ++i)
        to[i] = element(from[i], scales[i * steps[1]], zeros[i * steps[2]]);
    }
  });
}

// The params of a tensor of bytes, if it is the same for every element.
std::optional<simd::ByteQuantization> AsByteQuantization(const QuantizationParams& params,
                                                         DType dtype) {
  if ((dtype != DType::kUint8 && dtype != DType::kInt8) || params.scale.size() != 1 ||
      params.zero.size() != 1)
    return std::nullopt;
  const float zero = *params.zero.data<float>();
  if (!(std::abs(zero) <= 255) || zero != std::floor(zero)) return std::nullopt;
  return simd::ByteQuantization{dtype == DType::kInt8, static_cast<int>(zero),
                                *params.scale.data<float>()};
}

// Right below 2^22, and beyond that close enough to saturate. Unlike std::rint, it is vectorized
// for any CPU.
float RoundToEven(float x) {
  constexpr float kWithoutFraction = 0x1.8p23F;
  return x + kWithoutFraction - kWithoutFraction;
}

// Saturates to the range of `dtype`, which the type of `y` can hold.
Status QuantizeWithin(DType dtype, const Tensor& x, const QuantizationParams& params, Tensor& y,
                      ThreadPool& pool) {
  const auto levels = static_cast<float>(1 << BitWidth(dtype));
  const float low = IsSignedInteger(dtype) ? -levels / 2 : 0;
  const float high = low + levels - 1;
  return Dispatch(Types<uint8_t, int8_t, uint16_t, int16_t>(), y.dtype(), [&]<class T>() {
    MapWithParams<float, T>(x, params, y, pool, [=](float real, float scale, float zero) {
      // In this order, a NaN becomes `low`.
      const float raised = std::max(low, RoundToEven(real / scale) + zero);
      return static_cast<T>(static_cast<int32_t>(std::min(high, raised)));
    });
    return OkStatus();
  });
}

}  // namespace

StatusOr<Tensor> AlignParameter(const Tensor& parameter, const Shape& shape, int64_t axis) {
  if (!parameter) return QuantizationParams().zero;
  Shape aligned = parameter.shape();
  if (parameter.size() == 1) {
    aligned.clear();
  } else if (parameter.rank() == 1) {
    ASSIGN_OR_RETURN(axis, ResolveAxis(axis, static_cast<int>(shape.size())));
    aligned.resize(shape.size() - axis, 1);
  }
  if (const StatusOr<Shape> both = BroadcastShapes(aligned, shape); !both.ok() || *both != shape) {
    return Invalid("a scale or zero point of shape ", ToString(parameter.shape()),
                   " does not fit axis ", axis, " of ", ToString(shape));
  }
  if (parameter.dtype() == DType::kFloat) return parameter.Reshaped(aligned);
  ASSIGN_OR_RETURN(Tensor floats, Temporary(DType::kFloat, aligned));
  RETURN_IF_ERROR(ConvertInto(parameter, floats));
  return floats;
}

StatusOr<Tensor> QuantizedInput(const KernelContext& c, int i) {
  if (!c.input(i)) return Invalid("its input ", i, " is missing");
  RETURN_IF_ERROR(CheckQuantizedType(i, c.input(i).dtype()));
  return c.input(i);
}

StatusOr<Tensor> RealInput(const KernelContext& c, int i) {
  if (!c.input(i)) return Invalid("its input ", i, " is missing");
  RETURN_IF_ERROR(CheckRealType(i, c.input(i).dtype()));
  return Convert(c.input(i), DType::kFloat);
}

StatusOr<QuantizationParams> PerTensorParams(const KernelContext& c, int i) {
  ASSIGN_OR_RETURN(const Tensor scale, RealInput(c, i));
  const Tensor& given = c.input(i + 1);
  if (scale.size() != 1 || (given && given.size() != 1)) {
    return Invalid("its inputs ", i, " and ", i + 1, " must be one scale and one zero point");
  }
  if (given) RETURN_IF_ERROR(CheckQuantizedType(i + 1, given.dtype()));
  ASSIGN_OR_RETURN(Tensor zero, AlignParameter(given, {}, 0));
  return QuantizationParams{scale.Reshaped({}), std::move(zero)};
}

Status DequantizeInto(const Tensor& x, const QuantizationParams& params, Tensor& y,
                      ThreadPool& pool) {
  const DType dtype = x.dtype();
  if (const std::optional<simd::ByteQuantization> uniform = AsByteQuantization(params, dtype)) {
    pool.ParallelFor(x.size(), 1, [&](int64_t begin, int64_t end) {
      simd::Dequantize(x.data() + begin, y.mutable_data<float>() + begin, end - begin, *uniform);
    });
    return OkStatus();
  }
  const bool direct = dtype == DType::kUint8 || dtype == DType::kInt8 || dtype == DType::kInt32;
  if (!direct) RETURN_IF_ERROR(ConvertInto(x, y));
  const Tensor& from = direct ? x : y;
  return Dispatch(Types<uint8_t, int8_t, int32_t, float>(), from.dtype(), [&]<class T>() {
    MapWithParams<T, float>(from, params, y, pool, [](T q, float scale, float zero) {
      return (static_cast<float>(q) - zero) * scale;
    });
    return OkStatus();
  });
}

StatusOr<Tensor> Dequantize(const Tensor& x, const QuantizationParams& params, ThreadPool& pool) {
  ASSIGN_OR_RETURN(Tensor y, Temporary(DType::kFloat, x.shape()));
  RETURN_IF_ERROR(DequantizeInto(x, params, y, pool));
  return y;
}

Status QuantizeInto(const Tensor& x, const QuantizationParams& params, Tensor& y,
                    ThreadPool& pool) {
  if (!IsInteger(y.dtype()) || BitWidth(y.dtype()) > 16)
    return Invalid("it cannot quantize to ", y.dtype());
  if (const std::optional<simd::ByteQuantization> uniform = AsByteQuantization(params, y.dtype())) {
    pool.ParallelFor(x.size(), 1, [&](int64_t begin, int64_t end) {
      simd::Quantize(x.data<float>() + begin, y.mutable_data() + begin, end - begin, *uniform);
    });
    return OkStatus();
  }
  if (BitWidth(y.dtype()) >= 8) return QuantizeWithin(y.dtype(), x, params, y, pool);
  ASSIGN_OR_RETURN(Tensor bytes, Tensor::Allocate(DType::kInt8, x.shape()));
  RETURN_IF_ERROR(QuantizeWithin(y.dtype(), x, params, bytes, pool));
  return ConvertInto(bytes, y);
}

Status OutputQuantized(KernelContext& c, const Tensor& real, int i, DType dtype) {
  ASSIGN_OR_RETURN(const QuantizationParams params, PerTensorParams(c, i));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, dtype, real.shape()));
  return QuantizeInto(real, params, y, c.pool());
}

StatusOr<QuantizationParams> ChooseUint8Params(const Tensor& x) {
  float low = 0;
  float high = 0;
  simd::Enclose(x.data<float>(), x.size(), low, high);
  const float scale = high == low ? 1 : (high - low) / 255;
  QuantizationParams params;
  ASSIGN_OR_RETURN(params.scale, Temporary(DType::kFloat, {}));
  ASSIGN_OR_RETURN(params.zero, Temporary(DType::kFloat, {}));
  *params.scale.mutable_data<float>() = scale;
  *params.zero.mutable_data<float>() = std::rint(std::min(255.0F, -low / scale));
  return params;
}

StatusOr<Tensor> RunPlain(const Op& op, absl::Span<const Tensor> inputs, ThreadPool& pool) {
  const Kernel* kernel = FindKernel(op);
  if (!kernel) return Unsupported("there is no kernel for ", op.name());
  const std::vector<Datum> data(inputs.begin(), inputs.end());
  std::vector<const Datum*> pointers;
  pointers.reserve(data.size());
  for (const Datum& datum : data) pointers.push_back(std::get<Tensor>(datum) ? &datum : nullptr);
  Datum output;
  RETURN_IF_ERROR(RunKernel(*kernel, {op, pointers, {&output, 1}, pool}));
  return std::get<Tensor>(std::move(output));
}

}  // namespace tenon::core
