#include "runtime/conversion/rounding_error.h"

#include <cmath>

#include "kernels/base/convert.h"
#include "runtime/conversion/float_nodes.h"

namespace tenon::core {

double LargestMagnitude(const Tensor& tensor) {
  if (tensor.dtype() != DType::kFloat || !tensor.has_data()) return 0;
  float largest = 0;
  for (const float x : tensor.values<float>())
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  return largest;
}

double RelativeError(const Tensor& expected, const Tensor& actual) {
  if (expected.shape() != actual.shape()) return INFINITY;
  if (!IsFloat(expected.dtype())) return 0;
  const StatusOr<Tensor> a = Convert(expected, DType::kFloat);
  const StatusOr<Tensor> b = Convert(actual, DType::kFloat);
  if (!a.ok() || !b.ok()) return INFINITY;
  double largest = 0;
  double difference = 0;
  double of_masks = 0;
  for (int64_t i = 0; i < a->size(); ++i) {
    const double x = a->data<float>()[i];
    const double y = b->data<float>()[i];
    if (!std::isfinite(x)) continue;
    if (!std::isfinite(y)) return INFINITY;
    if (std::abs(x) > kLargestHalf) {
      of_masks = std::max(of_masks, std::abs(y / x - 1));
    } else {
      largest = std::max(largest, std::abs(x));
      difference = std::max(difference, std::abs(x - y));
    }
  }
  return std::max(of_masks, largest > 0 ? difference / largest : difference);
}

}  // namespace tenon::core
