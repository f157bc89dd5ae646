// Rows of features times a matrix that an attribute holds, plus intercepts.
#pragma once

#include <optional>
#include <vector>

#include "kernels/product/gemm.h"

namespace tenon::core {

class LinearMap {
 public:
  // `coefficients` has a row for each output. `intercepts` count only if there is one for each.
  Status Pack(absl::Span<const float> coefficients, int64_t outputs,
              absl::Span<const float> intercepts);

  int64_t outputs() const { return outputs_; }
  // Of a matrix of floats. The result is a temporary.
  StatusOr<Tensor> Apply(const Tensor& x, ThreadPool& pool) const;

 private:
  int64_t outputs_ = 0;
  int64_t features_ = 0;
  std::optional<PackedRight> packed_;
  std::vector<float> intercepts_;
};

}  // namespace tenon::core
