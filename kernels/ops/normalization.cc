#include <cmath>

#include "graph/formulas/axes.h"
#include "kernels/dispatch.h"
#include "kernels/kernel.h"

namespace tenon {
namespace {

Status BatchNormalization(KernelContext& c) {
  if (c.op().Flag("training_mode") || !c.op().Flag("spatial", true) || c.num_outputs() > 1) {
    return Unsupported("only inference with statistics per channel is supported");
  }
  const Tensor& x = c.input(0);
  const int64_t channels = x.rank() > 1 ? x.dim(1) : 1;
  for (int i = 1; i < 5; ++i) {
    if (c.input(i).size() != channels)
      return Invalid("its input ", i, " must have ", channels, " elements");
  }
  const std::vector<double> scale = c.input(1).ToDoubles();
  const std::vector<double> bias = c.input(2).ToDoubles();
  const std::vector<double> mean = c.input(3).ToDoubles();
  const std::vector<double> variance = c.input(4).ToDoubles();
  const double epsilon = c.op().Float("epsilon", 1e-5F);
  const int64_t plane = Product(x.shape(), 2);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), x.shape()));
  return Dispatch(Floats(), x.dtype(), [&]<class T>() {
    c.pool().ParallelFor(Product(x.shape(), 0, 2), plane, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t channel = i % channels;
        const double factor = scale[channel] / std::sqrt(variance[channel] + epsilon);
        const auto gain = static_cast<T>(factor);
        const auto shift = static_cast<T>(bias[channel] - mean[channel] * factor);
        const T* in = x.data<T>() + i * plane;
        std::transform(in, in + plane, y.mutable_data<T>() + i * plane,
                       [=](T v) { return v * gain + shift; });
      }
    });
    return OkStatus();
  });
}

constexpr Kernel kKernels[] = {
    {"BatchNormalization", 1, BatchNormalization},
};

}  // namespace

absl::Span<const Kernel> NormalizationKernels() { return kKernels; }

}  // namespace tenon
