#include "runtime/kernel_evaluator.h"

#include "kernels/kernel.h"

namespace tenon {
namespace {

class Kernels : public Evaluator {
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
    RETURN_IF_ERROR(RunKernel(*kernel, {op, given, absl::MakeSpan(outputs), caller_only}));
    std::vector<Tensor> tensors;
    for (int i = 0; i < num_outputs; ++i) {
      auto* tensor = std::get_if<Tensor>(&outputs[i]);
      // At run time an optional looks like its content, but it is no constant.
      if (!tensor ||
          (op.schema() && !op.schema()->output(i).Allows(Kind::kTensor, false, tensor->dtype()))) {
        return Unsupported(op.name(), " gives something other than a tensor");
      }
      tensors.push_back(std::move(*tensor));
    }
    return tensors;
  }
};

}  // namespace

const Evaluator& KernelEvaluator() {
  static const auto& evaluator = *new Kernels;
  return evaluator;
}

}  // namespace tenon
