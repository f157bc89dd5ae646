#include "kernels/base/kernel.h"

#include <new>
#include <stdexcept>

#include "absl/algorithm/container.h"
#include "graph/base/limits.h"
#include "graph/tensor/tensor_limit.h"
#include "kernels/base/convert.h"
#include "kernels/base/tensor_pool.h"

namespace tenon::core {
namespace {

// The type that a kernel sees in place of `dtype`.
DType Widened(DType dtype, Kernel::Access access) {
  const int bits = BitWidth(dtype);
  if (bits >= 32 || bits == 0 || access == Kernel::kViews || access == Kernel::kRaw) return dtype;
  if (IsFloat(dtype) && (bits < 8 || access == Kernel::kComputes)) return DType::kFloat;
  if (bits < 8) return IsSignedInteger(dtype) ? DType::kInt8 : DType::kUint8;
  return dtype;
}

DType DTypeOf(const Datum* datum) {
  const auto* tensor = datum ? std::get_if<Tensor>(datum) : nullptr;
  return tensor ? tensor->dtype() : DType::kUnknown;
}

// The type of the input that an output takes its type from. Outside the standard, the first that
// holds floats.
DType SourceType(const KernelCall& call, int output) {
  const Schema* schema = call.op.schema();
  if (!schema) {
    const auto* real =
        absl::c_find_if(call.inputs, [](const Datum* x) { return IsFloat(DTypeOf(x)); });
    return DTypeOf(real == call.inputs.end() ? call.inputs[0] : *real);
  }
  const int variable = schema->output(output).variable;
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (variable >= 0 && call.inputs[i] && schema->input(i).variable == variable) {
      return DTypeOf(call.inputs[i]);
    }
  }
  return DType::kUnknown;
}

Status RunWidened(const Kernel& kernel, const KernelCall& call) {
  std::vector<Datum> wide(call.inputs.size());
  std::vector<const Datum*> inputs(call.inputs.begin(), call.inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = DTypeOf(inputs[i]);
    if (Widened(dtype, kernel.access) == dtype) continue;
    const auto& narrow = std::get<Tensor>(*inputs[i]);
    const DType to = Widened(dtype, kernel.access);
    // The elements of a weight may have been freed when the node was prepared.
    ASSIGN_OR_RETURN(wide[i], narrow.has_data() ? Convert(narrow, to)
                                                : Tensor(to, narrow.shape(), nullptr, nullptr));
    inputs[i] = &wide[i];
  }
  const KernelCall wide_call{call.op, inputs,     call.outputs, call.pool,
                             {},      call.state, call.draws,   call.seed};
  KernelContext context(wide_call);
  RETURN_IF_ERROR(kernel.run(context));
  for (int i = 0; i < call.outputs.size(); ++i) {
    const DType narrow = SourceType(call, i);
    const DType made = DTypeOf(&call.outputs[i]);
    if (made == narrow || made != Widened(narrow, kernel.access)) continue;
    ASSIGN_OR_RETURN(call.outputs[i], Convert(std::get<Tensor>(call.outputs[i]), narrow));
  }
  return OkStatus();
}

Status NoMemory() { return absl::ResourceExhaustedError("there is not enough memory"); }

Status OwnStrings(Tensor& tensor) {
  if (tensor.dtype() != DType::kString) return OkStatus();
  RETURN_IF_ERROR(CheckCharacters(tensor));
  ASSIGN_OR_RETURN(tensor, tensor.Clone());
  return OkStatus();
}

}  // namespace

const Datum& KernelContext::datum(int i) const {
  static const auto& nothing = *new Datum;
  return i < num_inputs() && call_.inputs[i] ? *call_.inputs[i] : nothing;
}

const Tensor& KernelContext::input(int i) const {
  static const auto& none = *new Tensor;
  const auto* tensor = std::get_if<Tensor>(&datum(i));
  return tensor ? *tensor : none;
}

StatusOr<Tensor> KernelContext::Output(int i, DType dtype, Shape shape) {
  ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(dtype, shape));
  const Reservation reserved =
      i < call_.reservations.size() ? call_.reservations[i] : Reservation();
  if (reserved.is_exact && reserved.bytes >= 0 && bytes != reserved.bytes) {
    return absl::InternalError(absl::StrCat("output ", i, " is ", dtype, ToString(shape), ", but ",
                                            reserved.bytes, " bytes were planned for it"));
  }
  Tensor tensor;
  if (bytes <= reserved.bytes && dtype != DType::kString) {
    tensor = Tensor(dtype, std::move(shape), reserved.data, nullptr);
  } else {
    ASSIGN_OR_RETURN(tensor, call_.tensors ? call_.tensors->Allocate(dtype, std::move(shape))
                                           : Tensor::Allocate(dtype, std::move(shape)));
  }
  if (i < num_outputs()) call_.outputs[i] = tensor;
  return tensor;
}

Status KernelContext::SetOutput(int i, Datum datum) {
  if (i < num_outputs()) call_.outputs[i] = std::move(datum);
  return OkStatus();
}

Status CheckKernel(const Kernel& kernel, const Op& op, absl::Span<const Tensor> inputs,
                   int outputs) {
  if (!kernel.check) return OkStatus();
  std::vector<Datum> data(inputs.size() + outputs);
  std::vector<const Datum*> given(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = Widened(inputs[i].dtype(), kernel.access);
    if (inputs[i]) given[i] = &(data[i] = Tensor(dtype, inputs[i].shape(), nullptr, nullptr));
  }
  ThreadPool caller_only(1);
  const KernelCall call{op, given, absl::MakeSpan(data).subspan(inputs.size()), caller_only};
  KernelContext context(call);
  return kernel.check(context);
}

Status RunKernel(const Kernel& kernel, const KernelCall& call) {
  // A kernel may count on the call to keep its first output alive.
  if (call.outputs.empty() && !call.op.definition()) return OkStatus();
  const auto is_narrow = [&](const Datum* input) {
    return Widened(DTypeOf(input), kernel.access) != DTypeOf(input);
  };
  KernelContext context(call);
  try {
    RETURN_IF_ERROR(absl::c_any_of(call.inputs, is_narrow) ? RunWidened(kernel, call)
                                                           : kernel.run(context));
  } catch (const std::bad_alloc&) {
    return NoMemory();
  } catch (const std::length_error&) {
    return NoMemory();
  }
  for (Datum& output : call.outputs) {
    if (auto* tensor = std::get_if<Tensor>(&output)) {
      // A view is made without ByteSize, which keeps the limits.
      if (tensor->rank() > kMaxRank || tensor->size() == 0)
        RETURN_IF_ERROR(ByteSize(tensor->dtype(), tensor->shape()).status());
    }
    if (const auto* sequence = std::get_if<Sequence>(&output);
        sequence && (sequence->dtype != DType::kString || kernel.reuse.count > 0))
      continue;
    for (Tensor& tensor : TensorsOf(output)) RETURN_IF_ERROR(OwnStrings(tensor));
  }
  return OkStatus();
}

}  // namespace tenon::core
