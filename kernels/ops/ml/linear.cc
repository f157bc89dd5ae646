#include "graph/operators/classical_ml.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/math/lookup.h"
#include "kernels/math/scores.h"
#include "kernels/product/linear_map.h"

namespace tenon::core {
namespace {

struct Regressor {
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(transform, ReadPostTransform(op));
    if (CountTargets(op) == 1) transform = ForOneScore(transform);
    return map.Pack(op.List<float>("coefficients"), CountTargets(op), op.List<float>("intercepts"));
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
    ASSIGN_OR_RETURN(const Tensor scores, map.Apply(x, c.pool()));
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, scores.shape()));
    const absl::Span<float> out(y.mutable_data<float>(), y.size());
    std::ranges::copy(scores.values<float>(), out.begin());
    for (int64_t at = 0; at < y.size(); at += y.dim(1)) Apply(transform, out.subspan(at, y.dim(1)));
    return OkStatus();
  }

  LinearMap map;
  PostTransform transform = PostTransform::kNone;
};

struct Classifier {
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(transform, ReadPostTransform(op));
    labels = ClassLabels(op);
    columns = CountScores(op, labels.size());
    const absl::Span<const float> intercepts = op.List<float>("intercepts");
    RETURN_IF_ERROR(map.Pack(op.List<float>("coefficients"),
                             intercepts.empty() ? columns : std::ssize(intercepts), intercepts));
    if (columns == 1) {
      transform = ForOneScore(transform);
      labels = labels.dtype() == DType::kString ? Tensor::Vector<std::string_view>({"0", "1"})
                                                : Tensor::Vector<int64_t>({0, 1});
    }
    return labels.size() >= columns
               ? OkStatus()
               : Invalid("it has ", labels.size(), " labels for ", columns, " scores");
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
    ASSIGN_OR_RETURN(const Tensor scores, map.Apply(x, c.pool()));
    ASSIGN_OR_RETURN(Tensor z, c.Output(1, DType::kFloat, {x.dim(0), columns}));
    const Scratch<int64_t> winners(x.dim(0));
    for (int64_t i = 0; i < x.dim(0); ++i) {
      const absl::Span<const float> row =
          scores.values<float>().subspan(i * map.outputs(), map.outputs());
      winners[i] =
          row.size() == 1 ? int64_t{row[0] > 0} : std::ranges::max_element(row) - row.begin();
      float* out = z.mutable_data<float>() + i * columns;
      if (row.size() < columns) {
        SpreadOverTwoClasses(row[0], /*is_probability=*/true, transform, out);
      } else {
        std::ranges::copy(row, out);
        Apply(transform, {out, row.size()});
      }
    }
    return OutputValuesAt(c, 0, {x.dim(0)}, labels, winners.span());
  }

  LinearMap map;
  Tensor labels;
  int64_t columns = 0;
  PostTransform transform = PostTransform::kNone;
};

constexpr Kernel kKernels[] = {
    PreparedKernel<Classifier>("ai.onnx.ml.LinearClassifier"),
    PreparedKernel<Regressor>("ai.onnx.ml.LinearRegressor"),
};

}  // namespace

absl::Span<const Kernel> MlLinearKernels() { return kKernels; }

}  // namespace tenon::core
