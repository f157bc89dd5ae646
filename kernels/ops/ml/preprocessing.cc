// The operators of ai.onnx.ml that select, scale and repair features.
#include <cmath>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/elementwise.h"
#include "kernels/loops/indexing.h"
#include "kernels/math/scores.h"

namespace tenon::core {
namespace {

using Features = Types<float, double, int64_t, int32_t>;

// The period with which per-feature attributes repeat over the elements.
StatusOr<int64_t> CountFeatures(const Tensor& x) {
  if (x.rank() == 0) return Invalid("its input is a scalar");
  return x.dim(x.rank() == 1 ? 0 : 1);
}

Status ArrayFeatureExtractor(KernelContext& c) {
  const Tensor& x = c.input(0);
  if (x.rank() == 0) return Invalid("its input is a scalar");
  const Ints indices = c.input(1).ToInts();
  for (const int64_t index : indices) {
    if (index < 0 || index >= x.dim(-1))
      return Invalid("the index ", index, " is out of range for ", x.dim(-1), " features");
  }
  Shape shape = x.rank() == 1 ? Shape{1, 1} : x.shape();
  shape.back() = std::ssize(indices);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), shape));
  CopySlices(x, x.rank() - 1, indices, y, c.pool());
  return OkStatus();
}

Status Binarizer(KernelContext& c) {
  const float threshold = c.op().Float("threshold", 0);
  return MapInDoubles(c, [=](double x) { return x > threshold ? 1 : 0; });
}

// Each input is cut, or padded with zeros, to its width.
Status FeatureVectorizer(KernelContext& c) {
  const absl::Span<const int64_t> widths = c.op().List<int64_t>("inputdimensions");
  const auto is_width = [](int64_t width) { return width >= 0 && width <= INT32_MAX; };
  if (widths.size() != c.num_inputs() || !std::ranges::all_of(widths, is_width))
    return Invalid("inputdimensions must have a size for each of its ", c.num_inputs(), " inputs");
  const auto count_rows = [](const Tensor& x) { return x.rank() < 2 ? 1 : x.dim(0); };
  const int64_t rows = count_rows(c.input(0));
  const int64_t total = std::accumulate(widths.begin(), widths.end(), int64_t{0});
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, {rows, total}));
  std::fill_n(y.mutable_data<float>(), y.size(), 0);
  int64_t column = 0;
  for (int i = 0; i < c.num_inputs(); column += widths[i++]) {
    ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(i), DType::kFloat));
    if (count_rows(x) != rows) return Invalid("its input ", i, " does not have ", rows, " rows");
    for (int64_t row = 0; row < rows && y.size() > 0; ++row) {
      const int64_t length = x.size() / rows;
      std::copy_n(x.data<float>() + row * length, std::min(length, widths[i]),
                  y.mutable_data<float>() + row * total + column);
    }
  }
  return OkStatus();
}

Status Imputer(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const int64_t features, CountFeatures(x));
  const bool is_real = IsFloat(x.dtype());
  const std::string_view name = is_real ? "imputed_value_floats" : "imputed_value_int64s";
  if (c.op().AsTensor(name).size() == 0) return Invalid("it has no ", name);
  ASSIGN_OR_RETURN(const Tensor values, Convert(c.op().AsTensor(name), x.dtype()));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return Dispatch(Features(), x.dtype(), [&]<class T>() {
    const T replaced = is_real ? static_cast<T>(c.op().Float("replaced_value_float", 0))
                               : static_cast<T>(c.op().Int("replaced_value_int64", 0));
    for (int64_t i = 0; i < x.size(); ++i) {
      T value = x.data<T>()[i];
      if (value == replaced || (std::isnan(value) && std::isnan(replaced)))
        value = values.data<T>()[values.size() == features ? i % features : 0];
      y.mutable_data<T>()[i] = value;
    }
    return OkStatus();
  });
}

StatusOr<int> ReadNorm(const Op& op) { return Choice(op, "norm", "MAX", {"MAX", "L1", "L2"}); }

Status Normalizer(KernelContext& c) {
  ASSIGN_OR_RETURN(const int order, ReadNorm(c.op()));
  ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, c.input(0).shape()));
  for (int64_t at = 0; at < x.size(); at += x.dim(1)) {
    const absl::Span<const float> row = x.values<float>().subspan(at, x.dim(1));
    // Several sums, so that the additions overlap.
    constexpr int kSums = 8;
    double sums[kSums] = {};
    for (size_t i = 0; order > 0 && i < row.size(); ++i)
      sums[i % kSums] += order == 1 ? std::abs(row[i]) : double{row[i]} * row[i];
    const double sum = std::accumulate(sums, sums + kSums, 0.0);
    // As in onnxruntime, MAX is the greatest element, whatever its sign.
    const float norm =
        order == 0 ? std::ranges::max(row) : static_cast<float>(order == 1 ? sum : std::sqrt(sum));
    std::ranges::transform(
        row, y.mutable_data<float>() + at,
        [divisor = norm == 0 ? 1 : norm](float value) { return value / divisor; });
  }
  return OkStatus();
}

Status Scaler(KernelContext& c) {
  ASSIGN_OR_RETURN(const int64_t features, CountFeatures(c.input(0)));
  const absl::Span<const float> offsets = c.op().List<float>("offset");
  const absl::Span<const float> scales = c.op().List<float>("scale");
  for (const size_t count : {offsets.size(), scales.size()}) {
    if (count != 1 && count != features)
      return Invalid("offset and scale must have 1 or ", features, " elements");
  }
  const DType dtype = c.input(0).dtype() == DType::kDouble ? DType::kDouble : DType::kFloat;
  ASSIGN_OR_RETURN(const Tensor x, Convert(c.input(0), dtype));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  return Dispatch(Floats(), dtype, [&]<class T>() {
    for (int64_t at = 0; at < x.size(); at += features) {
      const T* in = x.data<T>() + at;
      float* out = y.mutable_data<float>() + at;
      for (int64_t i = 0; i < features; ++i)
        out[i] = static_cast<float>((in[i] - offsets[offsets.size() > 1 ? i : 0]) *
                                    scales[scales.size() > 1 ? i : 0]);
    }
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, ArrayFeatureExtractor, Kernel::kMoves},
    {"ai.onnx.ml.Binarizer", 1, Binarizer},
    {"ai.onnx.ml.FeatureVectorizer", 1, FeatureVectorizer},
    {"ai.onnx.ml.Imputer", 1, Imputer},
    Kernel{"ai.onnx.ml.Normalizer", 1, Normalizer}.Checking(CheckAttributes<ReadNorm>),
    {"ai.onnx.ml.Scaler", 1, Scaler},
};

}  // namespace

absl::Span<const Kernel> MlPreprocessingKernels() { return kKernels; }

}  // namespace tenon::core
