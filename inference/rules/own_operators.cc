// The operators of graph/operators/own_operators.h.
#include "graph/operators/own_operators.h"

#include "graph/operators/channels.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/delegation.h"

namespace tenon::core {
namespace {

const Fact* InputOrNull(const RuleContext& c, int i) { return c.Has(i) ? &c.input(i) : nullptr; }

Status StartProduct(RuleContext& c) {
  if (!c.Has(ProductInput::kX) || !c.Has(ProductInput::kW)) return Invalid("it needs X and W");
  c.output(0) = Fact::OfTensor(c.Has(ProductInput::kYZero) ? c.input(ProductInput::kYZero).dtype
                                                           : DType::kFloat);
  return OkStatus();
}

// The residual and the gate have the shape of the output, and the biases its last dim.
Status EndProduct(RuleContext& c) {
  if (c.output(0).rank() < 1) return OkStatus();
  Dims shape = *c.output(0).shape;
  for (const int i : {ProductInput::kBias, ProductInput::kIntegerBias}) {
    if (c.Has(i))
      shape.back() =
          c.Merge(shape.back(), c.ShapeOfRank(i, 1)[0], "the lengths of a row and of its bias");
  }
  for (const int input : {ProductInput::kResidual, ProductInput::kGate}) {
    if (!c.Has(input)) continue;
    const Dims other = c.ShapeOfRank(input, c.output(0).rank());
    for (size_t i = 0; i < shape.size(); ++i)
      c.Merge(shape[i], other[i], "the dims of the product and of its residual or gate");
  }
  return c.SetShape(shape);
}

Status Linear(RuleContext& c) {
  RETURN_IF_ERROR(StartProduct(c));
  Dims dims = c.ShapeOfRank(ProductInput::kW, 2);
  if (c.op().Flag("transB")) std::swap(dims[0], dims[1]);
  const Fact w = Fact::OfTensor(DType::kFloat, dims);
  RETURN_IF_ERROR(ShapeAs(c, "MatMul", {&c.input(ProductInput::kX), &w}));
  return EndProduct(c);
}

Status Conv(RuleContext& c) {
  RETURN_IF_ERROR(StartProduct(c));
  RETURN_IF_ERROR(ShapeWithChannelsLast(c, "Conv",
                                        {&c.input(ProductInput::kX), &c.input(ProductInput::kW),
                                         InputOrNull(c, ProductInput::kBias)}));
  return EndProduct(c);
}

Status DepthwiseBlock(RuleContext& c) {
  using In = DepthwiseBlockInput;
  if (!c.Has(In::kX) || !c.Has(In::kW)) return Invalid("it needs X and W");
  c.output(0) = Fact::OfTensor(DType::kFloat);
  const auto after_pointwise = [&](Dims image, int w) {
    if (!c.Has(w)) return image;
    const Dims filters = c.ShapeOfRank(w, 4);
    c.Merge(image[3], filters[1], "the channels of an image and of its filters");
    image[3] = filters[0];
    return image;
  };
  const Fact expanded =
      Fact::OfTensor(DType::kFloat, after_pointwise(c.ShapeOfRank(In::kX, 4), In::kExpandW));
  RETURN_IF_ERROR(
      ShapeWithChannelsLast(c, "Conv", {&expanded, &c.input(In::kW), InputOrNull(c, In::kBias)}));
  if (c.output(0).rank() != 4) return OkStatus();
  const Dims shape = after_pointwise(*c.output(0).shape, In::kProjectW);
  if (c.Has(In::kResidual)) {
    const Dims residual = c.ShapeOfRank(In::kResidual, 4);
    for (size_t i = 0; i < shape.size(); ++i)
      c.Merge(shape[i], residual[i], "the dims of the block and of its residual");
  }
  return c.SetShape(shape);
}

Status Activate(RuleContext& c) {
  c.output(0) = Fact::OfTensor(DType::kFloat);
  return SameShape(c);
}

template <Dims (*kRearrange)(Dims)>
Status Rearrange(RuleContext& c) {
  c.output(0) = Fact::OfTensor(c.input(0).dtype);
  if (!c.input(0).shape) return OkStatus();
  if (c.input(0).rank() < 3) return Invalid("its input must have a rank of 3 or more");
  return c.SetShape(kRearrange(c.shape(0)));
}

Status Pool(RuleContext& c) {
  c.output(0) = Fact::OfTensor(c.input(0).dtype);
  return ShapeWithChannelsLast(c, c.op().type(), {&c.input(0)});
}

Status RoiAlign(RuleContext& c) {
  if (!c.Has(1) || !c.Has(2)) return Invalid("it needs regions and their batch indices");
  c.output(0) = Fact::OfTensor(DType::kFloat);
  return ShapeWithChannelsLast(c, "RoiAlign", {&c.input(0), &c.input(1), &c.input(2)});
}

Status Attention(RuleContext& c) {
  const Ints tokens_first = c.op().IntList("tokens_first");
  const auto heads = [&](int i) {
    Dims dims = c.ShapeOfRank(i, 4);
    if (i < tokens_first.size() && tokens_first[i] != 0) std::swap(dims[1], dims[2]);
    return dims;
  };
  const Dims q = heads(AttentionInput::kQ);
  c.output(0) = Fact::OfTensor(DType::kFloat, Dims{q[0], q[2], q[1], heads(AttentionInput::kV)[3]});
  for (int i = 1; i < std::min(c.num_outputs(), 3); ++i) {
    if (!c.Has(AttentionInput::kPastK + i - 1)) return Invalid("its output ", i, " needs a past");
    const Dims fresh = heads(AttentionInput::kK + i - 1);
    Dims present = c.ShapeOfRank(AttentionInput::kPastK + i - 1, 4);
    for (const int axis : {0, 1, 3})
      present[axis] =
          c.Merge(present[axis], fresh[axis], "the dims of the past and of the new tokens");
    present[2] = present[2] + fresh[2];
    c.output(i) = Fact::OfTensor(DType::kFloat, present);
  }
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"tenon.Activation tenon.Rotary", 1, Activate, Rule::kNothing},
    {"tenon.Attention", 1, Attention, Rule::kNothing},
    {"tenon.AveragePool tenon.GlobalAveragePool tenon.MaxPool", 1, Pool, Rule::kNothing},
    {"tenon.ChannelsFirst", 1, Rearrange<ChannelsFirst<Dims>>, Rule::kNothing},
    {"tenon.ChannelsLast", 1, Rearrange<ChannelsLast<Dims>>, Rule::kNothing},
    {"tenon.Conv", 1, Conv, Rule::kNothing},
    {"tenon.DepthwiseBlock", 1, DepthwiseBlock, Rule::kNothing},
    {"tenon.Linear", 1, Linear, Rule::kNothing},
    {"tenon.RoiAlign", 1, RoiAlign, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> OwnOperatorsRules() { return kRules; }

}  // namespace tenon::core
