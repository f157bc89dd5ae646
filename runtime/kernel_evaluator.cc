#include "runtime/kernel_evaluator.h"

#include "graph/limits.h"
#include "graph/tensor_limit.h"
#include "kernels/kernel.h"
#include "runtime/random_inputs.h"
#include "runtime/trials.h"
#include "transformers/checker/model_evaluator.h"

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

class Kernels : public ModelEvaluator {
 public:
  StatusOr<std::vector<Tensor>> Evaluate(const Op& op, absl::Span<const Tensor> inputs,
                                         int num_outputs) const override {
    const Kernel* kernel = FindKernel(op);
    if (!kernel) return Unsupported("there is no kernel for ", op.name());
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
    RETURN_IF_ERROR(RunKernel(*kernel, {op, given, absl::MakeSpan(outputs), caller_only}));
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

  StatusOr<std::vector<NamedDatum>> Run(std::unique_ptr<Model> model,
                                        absl::Span<const NamedDatum> inputs) const override {
    return RunTrial(std::move(model), inputs);
  }

  StatusOr<std::vector<NamedDatum>> MakeUpInputs(const Inference& inference,
                                                 int draw) const override {
    return MakeUpTrialInputs(inference, draw);
  }

  StatusOr<Tensor> MakeUp(DType dtype, const Shape& shape, int seed) const override {
    Random random(seed);
    return MakeUpTensor(dtype, shape, random);
  }

  Status Compare(const Datum& actual, const Datum& expected,
                 absl::Span<const NamedDatum> operands) const override {
    return CompareUpToRounding(actual, expected, operands);
  }
};

}  // namespace

const Evaluator& KernelEvaluator() {
  static const auto& evaluator = *new Kernels;
  return evaluator;
}

}  // namespace tenon::core
