#include "transformers/matching/constants.h"

#include <cmath>
#include <cstring>

#include "absl/algorithm/container.h"
#include "graph/base/pages.h"

namespace tenon::core {
namespace {

// It reads the elements where they lie, which saves a copy of a misaligned weight.
template <class To, class From>
Tensor ScaledAs(const Tensor& source, absl::Span<const double> factors, int64_t run) {
  StatusOr<Tensor> tensor = Tensor::Allocate(kDTypeOf<To>, source.shape());
  if (!tensor.ok()) return {};
  PrepareToWrite(tensor->bytes());
  To* out = tensor->mutable_data<To>();
  const char* in = source.bytes().data();
  const size_t size = source.size();
  bool finite = true;
  for (size_t i = 0, next = 0; i < size; next = next + 1 < factors.size() ? next + 1 : 0) {
    const double factor = factors[next];
    for (const size_t end = std::min<size_t>(i + run, size); i < end; ++i) {
      From element;
      std::memcpy(&element, in + i * sizeof(From), sizeof(From));
      const double value = element * factor;
      finite &= std::abs(value) <= std::numeric_limits<To>::max();
      out[i] = static_cast<To>(value);
    }
  }
  return finite ? *std::move(tensor) : Tensor();
}

std::optional<double> ClipBound(const Node& clip, std::string_view name, int i, double absent) {
  if (clip.input(i)) return NumberOf(clip.input(i));
  return clip.op().Has(name) ? clip.op().Float(name, 0) : absent;
}

}  // namespace

const Tensor* ConstantOf(const Value* value) {
  const Tensor* tensor = value && value->is_constant() ? value->tensor().get() : nullptr;
  return tensor && tensor->has_data() ? tensor : nullptr;
}

std::optional<double> NumberOf(const Value* value) {
  const Tensor* tensor = ConstantOf(value);
  if (!tensor || tensor->size() != 1 || !IsFloatOrDouble(tensor->dtype())) return std::nullopt;
  return tensor->ToDoubles()[0];
}

bool HasOneElement(const Value* value, const Rewriter& rewriter) {
  if (!value) return false;
  const std::optional<Dims>& shape = rewriter.fact(value).shape;
  return shape && absl::c_count(*shape, Dim(1)) == std::ssize(*shape);
}

bool IsScalarOperand(const Node& node, int i, const Rewriter& rewriter) {
  const Tensor* tensor = ConstantOf(node.input(i));
  return tensor && tensor->size() == 1 &&
         tensor->rank() <= std::max(0, rewriter.fact(node.input(1 - i)).rank());
}

Tensor FillValue(const Node& constant_of_shape) {
  const Op& op = constant_of_shape.op();
  const Tensor value = op.Has("value") ? op.AsTensor("value") : Tensor::Scalar(0.0F);
  return value.size() == 1 ? value.Reshaped({}) : Tensor();
}

bool MayCopy(const Value* constant, const Rewriter& rewriter) {
  return constant->has_one_use() || constant->tensor()->byte_size() <= rewriter.weight_budget();
}

Tensor Computed(std::string_view op_type, absl::Span<const Tensor> inputs, Attributes attributes,
                const Rewriter& rewriter) {
  const Op op("", op_type, std::max(rewriter.opset(), kFirstOpset), std::move(attributes));
  const StatusOr<std::vector<Tensor>> outputs = rewriter.evaluator().Evaluate(op, inputs, 1);
  return outputs.ok() ? outputs->front() : Tensor();
}

Tensor Converted(const Tensor& tensor, DType dtype, const Rewriter& rewriter) {
  if (!tensor || tensor.dtype() == dtype) return tensor;
  return Computed("Cast", {tensor}, {{"to", static_cast<int64_t>(dtype)}}, rewriter);
}

std::vector<double> FloatsOf(const Value* value, const Rewriter& rewriter) {
  const Tensor* tensor = ConstantOf(value);
  if (!tensor || !IsFloat(tensor->dtype())) return {};
  if (tensor->dtype() != DType::kFloat16) return tensor->ToDoubles();
  return Converted(*tensor, DType::kFloat, rewriter).ToDoubles();
}

Tensor FiniteTensor(DType dtype, Shape shape, absl::Span<const double> values) {
  const Tensor source(DType::kDouble, std::move(shape), values.data(), nullptr);
  return dtype == DType::kFloat ? ScaledAs<float, double>(source, {1}, 1)
                                : ScaledAs<double, double>(source, {1}, 1);
}

Tensor Scaled(const Tensor& tensor, absl::Span<const double> factors, int64_t run) {
  return tensor.dtype() == DType::kFloat ? ScaledAs<float, float>(tensor, factors, run)
                                         : ScaledAs<double, double>(tensor, factors, run);
}

std::optional<Interval> IntervalOf(const Node& node, const Rewriter& rewriter) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (node.Is("Relu")) return Interval{0, kInfinity};
  if (!node.Is("Clip")) return std::nullopt;
  const double largest = LargestFinite(rewriter.fact(node.output(0)).dtype);
  const std::optional<double> low = ClipBound(node, "min", 1, -largest);
  const std::optional<double> high = ClipBound(node, "max", 2, largest);
  if (low && high && *low <= *high) return Interval{*low, *high};
  return std::nullopt;
}

}  // namespace tenon::core
