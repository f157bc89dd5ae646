#include "kernels/product/recurrent_weights.h"

#include "kernels/base/convert.h"
#include "kernels/math/quantization.h"

namespace tenon::core {

Status GateWeights::Apply(const Tensor& x, const float* bias, float* y, ThreadPool& pool) const {
  if (scales.empty()) {
    MultiplyRows({x}, packed, {.y = y, .stride = packed.columns(), .bias = bias}, pool);
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const QuantizationParams params, ChooseUint8Params(x));
  MatMulOperand a;
  ASSIGN_OR_RETURN(a.zero, Convert(params.zero, DType::kUint8));
  ASSIGN_OR_RETURN(a.values, Temporary(DType::kUint8, x.shape()));
  RETURN_IF_ERROR(QuantizeInto(x, params, a.values, pool));
  const Scratch<float> both(std::ssize(scales));
  std::ranges::transform(scales, both.data(),
                         [own = *params.scale.data<float>()](float scale) { return own * scale; });
  MultiplyRows(a, packed,
               {.y = y, .stride = packed.columns(), .column_scales = both.data(), .bias = bias},
               pool);
  return OkStatus();
}

std::vector<GateWeights> PackGates(const Tensor& weights, const Ints& parts) {
  const float* data = weights.data<float>();
  std::vector<GateWeights> gates;
  for (int64_t d = 0; d < weights.dim(0); ++d) {
    for (const int64_t columns : parts) {
      gates.push_back({PackedRight(Matrix::Of(data, columns, weights.dim(2)).Transposed())});
      data += columns * weights.dim(2);
    }
  }
  return gates;
}

StatusOr<std::vector<GateWeights>> PackQuantizedGates(const Tensor& weights, const Tensor& scales,
                                                      const Tensor& zeros) {
  const DType dtype = weights.dtype();
  if (weights.rank() != 3 || weights.size() == 0 ||
      (dtype != DType::kInt8 && dtype != DType::kUint8))
    return Invalid("its weights must be 8-bit integers of rank 3, not ", ToString(weights));
  const int64_t directions = weights.dim(0);
  const int64_t depth = weights.dim(1);
  const int64_t columns = weights.dim(2);
  const auto fits = [&](const Tensor& x) {
    return x.size() == directions || x.shape() == Shape{directions, columns};
  };
  if (scales.dtype() != DType::kFloat || zeros.dtype() != dtype || !fits(scales) || !fits(zeros))
    return Invalid(ToString(scales), " and ", ToString(zeros),
                   " are not scales and zero points of ", ToString(weights));
  std::vector<GateWeights> gates;
  for (int64_t d = 0; d < directions; ++d) {
    const int64_t count = zeros.size() / directions;
    const MatMulOperand w{{dtype, {depth, columns}, weights.data() + d * depth * columns, nullptr},
                          {dtype, {count}, zeros.data() + d * count, nullptr}};
    gates.push_back({Pack(w, WeightLayout::OfMatrix(depth, columns, false), PackedRight::kKept)});
    for (int64_t j = 0; j < columns; ++j)
      gates.back().scales.push_back(
          scales.data<float>()[scales.size() == directions ? d : d * columns + j]);
  }
  return gates;
}

}  // namespace tenon::core
