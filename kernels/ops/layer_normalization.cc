// Normalizations of rows, and the operators that fuse a sum into one. Their outputs take their
// types from different inputs, so they convert for themselves.
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/elementwise.h"
#include "kernels/math/moments.h"

namespace tenon::core {
namespace {

DType WorkingType(DType dtype) { return dtype == DType::kDouble ? dtype : DType::kFloat; }

// Makes output `i` of `dtype` from a tensor of the type `working`, which `fill` writes.
StatusOr<Tensor> Produce(KernelContext& c, int i, DType dtype, DType working, const Shape& shape,
                         absl::FunctionRef<Status(Tensor&)> fill) {
  ASSIGN_OR_RETURN(Tensor output, c.Output(i, dtype, shape));
  ASSIGN_OR_RETURN(Tensor result, dtype == working ? output : Temporary(working, shape));
  RETURN_IF_ERROR(fill(result));
  if (dtype != working) RETURN_IF_ERROR(ConvertInto(result, output));
  return result;
}

// A scale or a bias, as one row for all of `x` if it can be, and otherwise stretched to `x`.
StatusOr<Tensor> AsRows(const Tensor& given, const Tensor& x, int axis, ThreadPool& pool) {
  if (!given) return given;
  if (BroadcastShapes(given.shape(), x.shape()).value_or(Shape()) != x.shape())
    return Invalid(ToString(given.shape()), " does not broadcast to ", ToString(x.shape()));
  ASSIGN_OR_RETURN(Tensor converted, Convert(given, x.dtype()));
  const bool one_row = given.rank() <= x.rank() - axis;
  const Shape shape(x.shape().begin() + (one_row ? axis : 0), x.shape().end());
  if (shape == given.shape()) return converted;
  ASSIGN_OR_RETURN(Tensor rows, Temporary(x.dtype(), shape));
  CopyBroadcast(converted, rows, pool);
  return rows;
}

struct Normalization {
  Tensor scale;
  Tensor bias;
  int axis;
  double epsilon;
  bool centred = true;
  // Where each row's statistics go; -1 for nowhere.
  int mean_output = -1;
  int deviation_output = -1;
  DType statistics_type = DType::kFloat;
};

template <class T>
void NormalizeRow(const Normalization& n, const Tensor& x, int64_t at, int64_t length, Tensor& y,
                  double& mean, double& inverse_deviation) {
  const T* in = x.data<T>() + at;
  T* out = y.mutable_data<T>() + at;
  const Moments moments = MomentsOf(in, length, out, n.centred);
  mean = moments.mean;
  inverse_deviation = moments.InverseDeviation(n.epsilon);
  if (length == 0) return;
  const auto shift = static_cast<T>(mean);
  const auto gain = static_cast<T>(inverse_deviation);
  const T* scale = n.scale.data<T>() + at % n.scale.size();
  for (int64_t j = 0; j < length; ++j) out[j] = (in[j] - shift) * gain * scale[j];
  if (!n.bias) return;
  const T* bias = n.bias.data<T>() + at % n.bias.size();
  for (int64_t j = 0; j < length; ++j) out[j] += bias[j];
}

Status NormalizeFloats(KernelContext& c, const Tensor& x, const Normalization& n) {
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  const int64_t length = Product(x.shape(), n.axis);
  c.pool().ParallelFor(
      length == 0 ? 0 : x.size() / length, length, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin * length; at < end * length; at += length) {
          simd::Normalize(x.data<float>() + at, y.mutable_data<float>() + at, length,
                          {n.scale.data<float>() + at % n.scale.size(),
                           n.bias ? n.bias.data<float>() + at % n.bias.size() : nullptr,
                           static_cast<float>(n.epsilon), n.centred});
        }
      });
  return OkStatus();
}

// Output 0, of `dtype`, and the statistics. `x` is of a working type.
Status Normalize(KernelContext& c, const Tensor& x, DType dtype, Normalization n) {
  ASSIGN_OR_RETURN(n.scale, AsRows(n.scale, x, n.axis, c.pool()));
  ASSIGN_OR_RETURN(n.bias, AsRows(n.bias, x, n.axis, c.pool()));
  const bool wants_statistics =
      std::max(n.mean_output, n.deviation_output) >= 0 && c.num_outputs() > 1;
  if (dtype == DType::kFloat && x.dtype() == dtype && !wants_statistics)
    return NormalizeFloats(c, x, n);
  Shape rows = x.shape();
  std::fill(rows.begin() + n.axis, rows.end(), 1);
  ASSIGN_OR_RETURN(Tensor means, Temporary(DType::kDouble, rows));
  ASSIGN_OR_RETURN(Tensor deviations, Temporary(DType::kDouble, rows));
  const int64_t length = Product(x.shape(), n.axis);
  const auto row = x.dtype() == DType::kFloat ? NormalizeRow<float> : NormalizeRow<double>;
  const auto fill = [&](Tensor& y) {
    c.pool().ParallelFor(means.size(), 2 * length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        row(n, x, i * length, length, y, means.mutable_data<double>()[i],
            deviations.mutable_data<double>()[i]);
      }
    });
    return OkStatus();
  };
  RETURN_IF_ERROR(Produce(c, 0, dtype, x.dtype(), x.shape(), fill).status());
  for (const int i : {n.mean_output, n.deviation_output}) {
    if (i < 0 || i >= c.num_outputs()) continue;
    ASSIGN_OR_RETURN(Tensor statistic, c.Output(i, n.statistics_type, rows));
    RETURN_IF_ERROR(ConvertInto(i == n.mean_output ? means : deviations, statistic));
  }
  return OkStatus();
}

Status CheckFloat(const KernelContext& c, int i, std::string_view name) {
  return IsFloat(c.input(i).dtype()) ? OkStatus() : CheckType(c, i, name, DType::kFloat);
}

// With no centring, there is no bias and no mean, and Y has the type of the scale.
template <bool kCentred>
Status LayerNormalization(KernelContext& c) {
  RETURN_IF_ERROR(CheckArity(c, 2 + kCentred, 2 + kCentred));
  RETURN_IF_ERROR(CheckFloat(c, 0, "X"));
  RETURN_IF_ERROR(CheckFloat(c, 1, "scale"));
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), WorkingType(c.input(0).dtype())));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), x.rank()));
  return Normalize(c, x, c.input(kCentred ? 0 : 1).dtype(),
                   {c.input(1), c.input(2), axis, c.op().Float("epsilon", 1e-5F), kCentred,
                    kCentred ? 1 : -1, kCentred ? 2 : 1, StashType(c.op())});
}

// sum = a + b, where `a` has the type of the sum.
Status AddInto(const Tensor& a, const Tensor& b, Tensor& sum, ThreadPool& pool) {
  ASSIGN_OR_RETURN(const Tensor addend, Convert(b, sum.dtype()));
  if (sum.dtype() == DType::kFloat) {
    ZipFloats(simd::Operation::kAdd, a, addend, sum, pool);
  } else {
    Zip<double, double, double>(a, addend, sum, pool, std::plus<>());
  }
  return OkStatus();
}

// Normalizes input + skip + bias. With no centring there is no beta.
template <bool kCentred>
Status SkipLayerNormalization(KernelContext& c) {
  constexpr int kBias = kCentred ? 4 : 3;
  RETURN_IF_ERROR(CheckArity(c, kBias + 1, 4));
  RETURN_IF_ERROR(CheckFloat(c, 0, "input"));
  const DType dtype = c.input(0).dtype();
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), WorkingType(dtype)));
  if (x.rank() == 0) return Invalid("its input is a scalar");
  RETURN_IF_ERROR(CheckType(c, 1, "skip", dtype));
  if (BroadcastShapes(c.input(1).shape(), x.shape()).value_or(Shape()) != x.shape())
    return Invalid("skip does not broadcast to ", ToString(x.shape()));
  RETURN_IF_ERROR(CheckInput(c, 2, "gamma", dtype, {x.dim(-1)}));
  RETURN_IF_ERROR(CheckOptionalInput(c, kBias, "bias", dtype, {x.dim(-1)}));
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "beta", dtype, {x.dim(-1)}));
  const auto add = [&](Tensor& sum) -> Status {
    RETURN_IF_ERROR(AddInto(x, c.input(1), sum, c.pool()));
    return c.input(kBias) ? AddInto(sum, c.input(kBias), sum, c.pool()) : OkStatus();
  };
  ASSIGN_OR_RETURN(const Tensor sum, Produce(c, 3, dtype, x.dtype(), x.shape(), add));
  return Normalize(c, sum, dtype,
                   {c.input(2), kCentred ? c.input(3) : Tensor(), x.rank() - 1,
                    c.op().Float("epsilon", 1e-12F), kCentred, 1, 2});
}

constexpr Kernel kKernels[] = {
    {"LayerNormalization", 1, LayerNormalization<true>, Kernel::kRaw},
    {"RMSNormalization SimplifiedLayerNormalization", 1, LayerNormalization<false>, Kernel::kRaw},
    {"com.microsoft.SkipLayerNormalization", 1, SkipLayerNormalization<true>, Kernel::kRaw},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, SkipLayerNormalization<false>,
     Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> LayerNormalizationKernels() { return kKernels; }

}  // namespace tenon::core
