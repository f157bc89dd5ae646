#include "kernels/product/linear_map.h"

namespace tenon::core {

Status LinearMap::Pack(absl::Span<const float> coefficients, int64_t outputs,
                       absl::Span<const float> intercepts) {
  if (outputs < 1 || coefficients.empty() || coefficients.size() % outputs != 0)
    return Invalid(coefficients.size(), " coefficients do not make up ", outputs, " rows");
  outputs_ = outputs;
  features_ = std::ssize(coefficients) / outputs;
  packed_.emplace(Matrix::Of(coefficients.data(), outputs, features_).Transposed());
  if (intercepts.size() == outputs) intercepts_.assign(intercepts.begin(), intercepts.end());
  return OkStatus();
}

StatusOr<Tensor> LinearMap::Apply(const Tensor& x, ThreadPool& pool) const {
  if (x.dim(1) != features_)
    return Invalid("its input has ", x.dim(1), " features, and must have ", features_);
  ASSIGN_OR_RETURN(Tensor y, Temporary(DType::kFloat, {x.dim(0), outputs_}));
  if (y.size() == 0) return y;
  Multiply(Matrix::Of(x.data<float>(), x.dim(0), features_), *packed_,
           {.y = y.mutable_data(),
            .stride = outputs_,
            .bias = intercepts_.empty() ? nullptr : intercepts_.data()},
           pool);
  return y;
}

}  // namespace tenon::core
