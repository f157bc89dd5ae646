#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/float_inputs.h"

namespace tenon::core {
namespace {

Status Softmax(RuleContext& c) {
  const StatusOr<int> axis =
      ResolveAxis(c.op().Int("axis", c.op().opset() < 13 ? 1 : -1), c.input(0).rank());
  // onnxruntime takes any axis for an empty input.
  if (!axis.ok() && Product(c.shape(0)).lower() > 0) return axis.status();
  return SameShape(c);
}

Status BatchNormalization(RuleContext& c) {
  Dims x = c.shape(0);
  if (x.size() < 2 || !c.op().Flag("spatial", true)) return SameShape(c);
  for (int i = 1; i < 5; ++i)
    x[1] = c.Merge(x[1], c.ShapeOfRank(i, 1)[0], "the counts of channels");
  for (int i = 1; i < c.num_outputs(); ++i) c.output(i).shape = Dims{x[1]};
  return c.SetShape(x);
}

Status InstanceNormalization(RuleContext& c) {
  Dims x = c.shape(0);
  if (x.size() < 2) return Invalid("its input must have a rank of 2 or more");
  for (const int i : {1, 2}) x[1] = c.Merge(x[1], c.ShapeOfRank(i, 1)[0], "the counts of channels");
  return c.SetShape(x);
}

// Y has the type of input `like`, and any further output is a statistic of each row.
Status NormalizeRows(RuleContext& c, int like) {
  c.output(0) = Fact::OfTensor(c.input(like).dtype, c.input(0).shape);
  std::optional<Dims> rows = c.input(0).shape;
  if (rows) {
    ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), c.input(0).rank()));
    // A scale or a bias is broadcast to the input, and never the other way.
    for (const int i : {1, 2}) {
      if (c.input(i).rank() > c.input(0).rank())
        return Invalid("its input ", i, " has too many axes");
      if (!c.input(i).shape) continue;
      const Dims both = c.Broadcast(*rows, c.shape(i));
      for (size_t k = 0; k < both.size(); ++k)
        c.Merge((*rows)[k], both[k], "the dims of the input and of its scale or bias");
    }
    std::fill(rows->begin() + axis, rows->end(), 1);
  }
  for (int i = 1; i < c.num_outputs(); ++i) c.output(i) = Fact::OfTensor(StashType(c.op()), rows);
  return OkStatus();
}

Status LayerNormalization(RuleContext& c) {
  RETURN_IF_ERROR(FloatInputs(c, {0}).status());
  RETURN_IF_ERROR(FloatInputs(c, {1}, {2}).status());
  return NormalizeRows(c, 0);
}

Status RmsNormalization(RuleContext& c) {
  RETURN_IF_ERROR(FloatInputs(c, {0}).status());
  RETURN_IF_ERROR(FloatInputs(c, {1}).status());
  return NormalizeRows(c, 1);
}

Status SkipLayerNormalization(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1, 2}, {3, 4}));
  std::optional<Dims> x = c.input(0).shape;
  if (x && x->empty()) return Invalid("its input is a scalar");
  if (x) x->back() = c.Merge(x->back(), c.ShapeOfRank(2, 1)[0], "the sizes of input and gamma");
  c.output(0) = c.output(3) = Fact::OfTensor(dtype, x);
  if (x) x->back() = 1;
  c.output(1) = c.output(2) = Fact::OfTensor(DType::kFloat, x);
  return OkStatus();
}

Status EmbedLayerNormalization(RuleContext& c) {
  if (!c.Has(0)) return Invalid("its input 'input_ids' is missing");
  ASSIGN_OR_RETURN(const DType dtype, c.op().type().starts_with('Q')
                                          ? DType::kFloat
                                          : FloatInputs(c, {2, 3, 5, 6}, {4}));
  Dims shape = c.ShapeOfRank(0, 2);
  for (const int other : {1, 7}) {
    const Dims dims = c.ShapeOfRank(other, 2);
    shape[0] = c.Merge(shape[0], dims[0], "the batch sizes");
    shape[1] = c.Merge(shape[1], dims[1], "the sequence lengths");
  }
  shape.push_back(c.ShapeOfRank(2, 2)[1]);
  c.output(0) = c.output(2) = Fact::OfTensor(dtype, shape);
  c.output(1) = Fact::OfTensor(DType::kInt32, Dims{shape[0]});
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"BatchNormalization", 1, BatchNormalization},
    {"GroupNormalization LRN LogCumSumExp LpNormalization", 1, SameShape},
    {"Hardmax LogSoftmax Softmax", 1, Softmax},
    {"InstanceNormalization", 1, InstanceNormalization},
    {"LayerNormalization", 1, LayerNormalization, Rule::kNothing},
    // It has no schema before opset 9.
    {"MeanVarianceNormalization", 1, LikeFloatInput, Rule::kNothing},
    {"RMSNormalization SimplifiedLayerNormalization", 1, RmsNormalization, Rule::kNothing},
    {"com.microsoft.EmbedLayerNormalization com.microsoft.QEmbedLayerNormalization", 1,
     EmbedLayerNormalization, Rule::kNothing},
    {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization", 1,
     SkipLayerNormalization, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> NormalizationRules() { return kRules; }

}  // namespace tenon::core
