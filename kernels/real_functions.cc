#include "kernels/real_functions.h"

#include "kernels/convert.h"
#include "kernels/elementwise.h"

namespace tenon::core {

Status MapInDoubles(KernelContext& c, absl::FunctionRef<double(double)> f) {
  const Tensor& x = c.input(0);
  if (IsFloat(x.dtype())) return Map<Floats>(c, f);
  std::vector<double> values = x.ToDoubles();
  for (double& value : values) value = f(value);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return ConvertInto({DType::kDouble, x.shape(), values.data(), nullptr}, y);
}

Status MapVectorized(KernelContext& c,
                     absl::FunctionRef<void(const float* x, float* y, int64_t count)> floats,
                     absl::FunctionRef<double(double)> f) {
  if (c.input(0).dtype() != DType::kFloat) return MapInDoubles(c, f);
  return MapRows(c, DType::kFloat, [&](const void* x, void* y, int64_t count) {
    floats(static_cast<const float*>(x), static_cast<float*>(y), count);
  });
}

}  // namespace tenon::core
