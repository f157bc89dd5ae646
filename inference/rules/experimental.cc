// Operators that ONNX dropped with opset 10, and that old files still have.
#include "graph/operators/crop.h"
#include "inference/rules/support/delegation.h"
#include "inference/rules/support/float_inputs.h"

namespace tenon::core {
namespace {

Status Crop(RuleContext& c) {
  RETURN_IF_ERROR(LikeFloatInput(c));
  return c.SetShape(CropDims(c.op(), c.ShapeOfRank(0, 4)));
}

Status DynamicSlice(RuleContext& c) {
  if (!c.Has(0) || !c.Has(1) || !c.Has(2) || c.num_inputs() > 4)
    return Invalid("it takes data, starts, ends and perhaps axes");
  c.output(0) = Fact::OfTensor(c.input(0).dtype);
  return ShapeAs(c, "Slice",
                 {&c.input(0), &c.input(1), &c.input(2), c.Has(3) ? &c.input(3) : nullptr});
}

constexpr Rule kRules[] = {
    {"Affine ImageScaler ParametricSoftplus Scale ScaledTanh ThresholdedRelu", 1, LikeFloatInput,
     Rule::kNothing},
    {"Crop", 1, Crop, Rule::kNothing},
    {"DynamicSlice", 1, DynamicSlice, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> ExperimentalRules() { return kRules; }

}  // namespace tenon::core
