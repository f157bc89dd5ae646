// Conv(Conv<group = C>(Conv(x, expand), w), project) -> tenon.DepthwiseBlock(x, w, expand, project)
//
// The outer two are 1 x 1, and one of them may be missing.
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

using In = DepthwiseBlockInput;

// The shape of the filters of a tenon.Conv over images of floats, which has at most a bias, a
// residual and an activation. Otherwise it is empty.
Shape PlainFilters(const Node* conv, const Rewriter& rewriter) {
  if (!conv || !conv->Is("tenon.Conv") || conv->num_inputs() > ProductInput::kResidual + 1)
    return {};
  const Fact& w = rewriter.fact(conv->input(ProductInput::kW));
  const Shape shape = w.StaticShape().value_or(Shape());
  return w.dtype == DType::kFloat && shape.size() == 4 && Product(shape) > 0 ? shape : Shape();
}

bool IsDepthwise(const Node* conv, const Rewriter& rewriter) {
  const Shape w = PlainFilters(conv, rewriter);
  return !w.empty() && w[0] > 1 && w[1] == 1 && conv->op().Int("group", 1) == w[0];
}

bool IsPointwise(const Node* conv, const Rewriter& rewriter) {
  // Every band of lines reads all the weights, so they must stay in the cache too.
  constexpr int64_t kMaxWeights = 1 << 15;
  const Shape w = PlainFilters(conv, rewriter);
  if (w.empty()) return false;
  const Op& op = conv->op();
  const Ints ones = {1, 1};
  const Ints zeros = {0, 0, 0, 0};
  return w[2] * w[3] == 1 && Product(w) <= kMaxWeights && op.Int("group", 1) == 1 &&
         op.IntList("strides", ones) == ones && op.IntList("pads", zeros) == zeros &&
         op.IntList("kernel_shape", ones) == ones;
}

// The node before `conv`, if the two can be stages of one block.
const Node* StageBefore(const Node& conv) {
  const Node* before = SoleProducer(conv.input(ProductInput::kX), "tenon.Conv");
  return before && !before->input(ProductInput::kResidual) ? before : nullptr;
}

bool IsProjected(const Node& depthwise, const Rewriter& rewriter) {
  for (const Use& use : depthwise.output(0)->uses()) {
    if (IsPointwise(&use.user(), rewriter) && StageBefore(use.user()) == &depthwise) return true;
  }
  return false;
}

Outcome Fuse(const Node& last, Rewriter& rewriter) {
  const Node* project = IsPointwise(&last, rewriter) ? &last : nullptr;
  const Node* depthwise = project ? StageBefore(last) : &last;
  if (!IsDepthwise(depthwise, rewriter))
    return Decline(
        "it is neither a depthwise convolution of floats nor a small 1 x 1 one after it");
  if (!project && IsProjected(last, rewriter)) return Decline("its block ends at the next node");
  const Node* expand = StageBefore(*depthwise);
  if (!IsPointwise(expand, rewriter)) expand = nullptr;
  if (!expand && !project) return Decline("it has no small 1 x 1 convolution to itself");

  std::array<const Value*, In::kCount> inputs{};
  Attributes attributes = depthwise->op().attributes();
  const auto take = [&](const Node* stage, int w, const std::string& prefix) {
    if (!stage) return;
    inputs[w] = stage->input(ProductInput::kW);
    inputs[w + 1] = stage->input(ProductInput::kBias);
    if (stage != depthwise && stage->op().Has("activation"))
      Activation::OfAttributes(stage->op()).value_or(Activation()).AddTo(attributes, prefix);
  };
  take(expand, In::kExpandW, In::kExpand);
  take(depthwise, In::kW, "");
  take(project, In::kProjectW, In::kProject);
  inputs[In::kX] = (expand ? expand : depthwise)->input(ProductInput::kX);
  inputs[In::kResidual] = last.input(ProductInput::kResidual);
  absl::Span<const Value* const> given = inputs;
  while (!given.back()) given.remove_suffix(1);
  return ReplaceAndPrune(last.output(0), rewriter.Make("tenon.DepthwiseBlock", given, attributes),
                         rewriter);
}

}  // namespace

Transformer DepthwiseFusion() {
  return {"Runs a depthwise convolution and the 1 x 1 convolutions around it a few lines at a time",
          {"tenon.Conv"},
          Fuse};
}

}  // namespace tenon::core
