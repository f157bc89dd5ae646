#include "runtime/execution/kernel_evaluator.h"

#include <cmath>

#include "graph/base/limits.h"
#include "graph/tensor/tensor_limit.h"
#include "inference/facts/fact.h"
#include "kernels/base/convert.h"
#include "kernels/base/kernel.h"

namespace tenon::core {
namespace {

// Strings have characters beyond their size, and an empty tensor has other dims to loop over.
bool IsCostlierThanItsSize(const Tensor& tensor) {
  int64_t hidden = 1;
  if (tensor.size() == 0) {
    for (const int64_t dim : tensor.shape()) hidden *= std::max<int64_t>(dim, 1);
  } else if (tensor.dtype() == DType::kString) {
    for (const std::string_view text : tensor.values<std::string_view>())
      hidden += std::ssize(text);
  }
  return hidden > kMaxFoldedHiddenSize;
}

StatusOr<std::vector<Tensor>> Compute(const Kernel& kernel, const Op& op,
                                      absl::Span<const Tensor> inputs, int num_outputs) {
  const std::vector<Datum> data(inputs.begin(), inputs.end());
  std::vector<const Datum*> given(data.size());
  for (size_t i = 0; i < data.size(); ++i) given[i] = inputs[i] ? &data[i] : nullptr;
  std::vector<Datum> outputs(num_outputs);
  ThreadPool caller_only(1);
  int64_t elements = 0;
  for (const Tensor& input : inputs) {
    if (IsCostlierThanItsSize(input)) return Unsupported("an input is too costly to fold");
    elements += input.size();
  }
  const TensorLimit limit(kMaxFoldedBytes + 8 * elements);
  RETURN_IF_ERROR(RunKernel(kernel, {op, given, absl::MakeSpan(outputs), caller_only}));
  std::vector<Tensor> tensors;
  for (int i = 0; i < num_outputs; ++i) {
    auto* tensor = std::get_if<Tensor>(&outputs[i]);
    // At run time an optional looks like its content, but it is no constant.
    if (!tensor ||
        (op.schema() && !op.schema()->output(i).Allows(Kind::kTensor, false, tensor->dtype()))) {
      return Unsupported(op.name(), " gives something other than a tensor");
    }
    if (IsCostlierThanItsSize(*tensor)) return Unsupported("an output is too costly to fold");
    tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

bool IsCast(const Op& op) { return op.name() == "Cast" || op.name() == "CastLike"; }
bool IsHalf(const Tensor& tensor) { return tensor.dtype() == DType::kFloat16; }

StatusOr<std::vector<Tensor>> Promoted(absl::Span<const Tensor> tensors) {
  std::vector<Tensor> promoted(tensors.begin(), tensors.end());
  for (Tensor& tensor : promoted) {
    if (!IsHalf(tensor)) continue;
    ASSIGN_OR_RETURN(tensor, Convert(tensor, DType::kFloat));
  }
  return promoted;
}

// Arithmetic reads past a Cast to float16. Rounding a weight is noise unless it overflows, but an
// integer may be a position, and a few numbers may be an epsilon or frequencies.
bool SurvivesRounding(const Tensor& source, const Tensor& halves) {
  const std::vector<double> before = Convert(source, DType::kDouble).value_or(Tensor()).ToDoubles();
  const std::vector<double> after = Convert(halves, DType::kDouble).value_or(Tensor()).ToDoubles();
  const bool is_weight = source.size() > kMaxContents;
  return std::ranges::equal(before, after, [&](double exact, double rounded) {
    return exact == rounded || (is_weight && exact != std::trunc(exact) && !std::isinf(rounded));
  });
}

// Where the kernel follows the standard and onnxruntime does not, a constant would hold for only
// one of them. docs/operators.md lists the cases.
bool MayDifferInOnnxruntime(const Op& op, absl::Span<const Tensor> inputs,
                            const std::vector<Tensor>& outputs) {
  if (IsCast(op)) {
    const DType to = outputs[0].dtype();
    return BitWidth(to) > 0 && BitWidth(to) < (IsFloat(to) ? 16 : 8);
  }
  if (op.name() == "DFT")
    return op.Flag("inverse") && op.Flag("onesided") && inputs.size() > 1 && inputs[1];
  if (op.name() == "Resize") return op.String("mode", "") == "cubic" && outputs[0].rank() == 4;
  if (op.name() == "com.microsoft.FusedMatMul") return op.Flag("transA");
  if (op.name() == "com.microsoft.MatMulNBits") return true;
  // It normalizes by the batch's own statistics if one of the other outputs has a name.
  if (op.name() == "BatchNormalization") return op.opset() < 14 && outputs.size() > 1;
  if (op.name() == "Attention") return outputs.size() > 3;
  return op.name() == "ai.onnx.ml.TreeEnsemble" && op.Int("post_transform", 0) != 0;
}

class Kernels : public Evaluator {
 public:
  StatusOr<std::vector<Tensor>> Evaluate(const Op& op, absl::Span<const Tensor> inputs,
                                         int num_outputs) const override {
    const Kernel* kernel = FindKernel(op);
    if (!kernel) return Unsupported("there is no kernel for ", op.name());
    ASSIGN_OR_RETURN(std::vector<Tensor> outputs, Compute(*kernel, op, inputs, num_outputs));
    if (!outputs.empty() && MayDifferInOnnxruntime(op, inputs, outputs))
      return Unsupported("runtimes disagree on its result");
    if (std::ranges::none_of(outputs, IsHalf)) return outputs;
    if (IsCast(op) && !SurvivesRounding(inputs[0], outputs[0]))
      return Unsupported("its result is not exact in float16");
    if (kernel->access != Kernel::kComputes) return outputs;
    // The next node would read the result as a float, and a constant could not hold that.
    ASSIGN_OR_RETURN(const std::vector<Tensor> floats, Promoted(inputs));
    ASSIGN_OR_RETURN(const std::vector<Tensor> unrounded,
                     Compute(*kernel, op, floats, num_outputs));
    ASSIGN_OR_RETURN(const std::vector<Tensor> rounded, Promoted(outputs));
    if (rounded != unrounded) return Unsupported("its result is not exact in float16");
    return outputs;
  }
};

}  // namespace

StatusOr<std::vector<Tensor>> RunOperator(const Op& op, absl::Span<const Tensor> inputs,
                                          int num_outputs) {
  const Kernel* kernel = FindKernel(op);
  if (!kernel) return Unsupported("there is no kernel for ", op.name());
  return Compute(*kernel, op, inputs, num_outputs);
}

const Evaluator& KernelEvaluator() {
  static const auto& evaluator = *new Kernels;
  return evaluator;
}

}  // namespace tenon::core
