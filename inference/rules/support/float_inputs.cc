#include "inference/rules/support/float_inputs.h"

namespace tenon::core {

StatusOr<DType> FloatInputs(const Operands& c, absl::Span<const int> required,
                            absl::Span<const int> optional) {
  for (const int i : required) {
    if (!c.Has(i)) return absl::FailedPreconditionError(absl::StrCat("input ", i, " is missing"));
  }
  DType dtype = DType::kUnknown;
  for (const absl::Span<const int> list : {required, optional}) {
    for (const int i : list) {
      const Fact& input = c.input(i);
      if (input.dtype == DType::kUnknown) continue;
      if (dtype == DType::kUnknown && IsFloat(input.dtype)) dtype = input.dtype;
      if (input.is_tensor() && input.dtype == dtype) continue;
      return absl::FailedPreconditionError(
          absl::StrCat("input ", i, " is ", ToString(input), ", and must be a tensor of ",
                       dtype == DType::kUnknown ? "a float type" : Name(dtype)));
    }
  }
  return dtype;
}

Status LikeFloatInput(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0}));
  c.output(0) = Fact::OfTensor(dtype, c.input(0).shape);
  return OkStatus();
}

}  // namespace tenon::core
