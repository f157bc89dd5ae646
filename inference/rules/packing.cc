#include "graph/operators/packing.h"

#include "graph/operators/axes.h"
#include "inference/rules/support/common.h"

namespace tenon::core {
namespace {

Status Pack(RuleContext& c) {
  ASSIGN_OR_RETURN(const CodeGroups groups, CodeGroups::Of(c.op()));
  ASSIGN_OR_RETURN(const DType word, PackedWordType(c.op()));
  c.output(0) = Fact::OfTensor(word);
  if (!c.input(0).shape) return OkStatus();
  Dims shape = c.shape(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), c.input(0).rank()));
  shape[axis] = groups.WordsFor(shape[axis], word);
  return c.SetShape(shape);
}

Status Unpack(RuleContext& c) {
  Dims shape = c.shape(0);
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), c.input(0).rank()));
  shape[axis] = c.input(1).Scalar();
  return c.SetShape(shape);
}

Status DequantizePacked(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, DTypeAttribute(c.op(), "output_dtype", DType::kFloat));
  const Ints shape = c.op().IntList("shape");
  c.output(0) = Fact::OfTensor(dtype, Dims(shape.begin(), shape.end()));
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"DequantizePacked", 1, DequantizePacked, Rule::kNothing},
    {"Pack", 1, Pack, Rule::kNothing},
    {"Unpack", 1, Unpack},
};

}  // namespace

absl::Span<const Rule> PackingRules() { return kRules; }

}  // namespace tenon::core
