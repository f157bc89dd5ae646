// x / sqrt(mean(x^2) + epsilon) -> RMSNormalization(x, ones)
//
// If x is centered first, it is a LayerNormalization. GainFolding takes in what follows.
#include "graph/operators/axes.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

struct Formula {
  explicit Formula(bool centers) : centered(centers ? x - mean : x) {}

  Pattern x;
  Pattern epsilon = AnyNumber();
  Pattern mean = Call("ReduceMean", {x}).WithMoreInputs();
  Pattern centered;
  Pattern variance =
      Call("ReduceMean", {Call("Pow", {centered, 2}) | (centered * centered)}).WithMoreInputs();
  Pattern padded = variance + epsilon;
  Pattern normal = (centered / Call("Sqrt", {padded})) | (centered * Call("Pow", {padded, -0.5}));
};

// The sizes of the axes that a mean is over, if they are constant, are the last ones, and are kept.
std::optional<Shape> NormalizedShape(const Operands& mean) {
  const std::optional<Ints> axes = mean.IntsParam("axes", 1);
  if (!axes || !mean.input(0).shape || !mean.op().Flag("keepdims", true)) return std::nullopt;
  const StatusOr<AxisMask> mask = ReducedAxes(mean.op(), *axes, mean.input(0).rank());
  if (!mask.ok() || !std::ranges::is_sorted(*mask)) return std::nullopt;
  Shape shape;
  for (size_t i = 0; i < mask->size(); ++i) {
    const Dim& dim = mean.shape(0)[i];
    if (!(*mask)[i]) continue;
    if (!dim.is_constant() || dim == 0) return std::nullopt;
    shape.push_back(dim.offset());
  }
  return shape.empty() ? std::nullopt : std::optional(shape);
}

Outcome FuseAs(std::string_view op, const Formula& formula, const Match& match, const Node& root,
               Rewriter& rewriter) {
  const auto shape_of = [&](const Pattern& mean) {
    return NormalizedShape(rewriter.operands(match.node(mean)));
  };
  const std::optional<Shape> shape = shape_of(formula.variance);
  if (!shape || (match[formula.mean] && shape_of(formula.mean) != shape))
    return Decline("the means are not over the same last axes of constant size, kept");
  const double epsilon = *NumberOf(match[formula.epsilon]);
  // A gain over several axes can be as large as the data.
  constexpr int64_t kSmallGainBytes = int64_t{64} << 10;
  if (ByteSize(DType::kFloat, *shape).value_or(INT64_MAX) >
      std::max(kSmallGainBytes, rewriter.weight_budget())) {
    return Decline("it would grow the model");
  }
  const std::vector<float> ones(Product(*shape), 1);
  const Value* gain = rewriter.Constant(Tensor::Of<float>(*shape, ones));
  return ReplaceAndPrune(
      root.output(0),
      rewriter.Make(op, {match[formula.x], gain},
                    {{"axis", -std::ssize(*shape)}, {"epsilon", static_cast<float>(epsilon)}}),
      rewriter);
}

Outcome Fuse(const Node& root, Rewriter& rewriter) {
  if (!rewriter.Has("LayerNormalization")) return Decline("LayerNormalization needs opset 17");
  if (rewriter.fact(root.output(0)).dtype != DType::kFloat) return Decline("its type is not float");
  static const auto& layer = *new Formula(true);
  static const auto& rms = *new Formula(false);
  if (const std::optional<Match> match = layer.normal.MatchAt(root, rewriter))
    return FuseAs("LayerNormalization", layer, *match, root, rewriter);
  const std::optional<Match> match = rms.normal.MatchAt(root, rewriter);
  if (!match) return Decline("it is not the last node of the formula");
  if (!rewriter.Has("RMSNormalization")) return Decline("RMSNormalization needs opset 23");
  return FuseAs("RMSNormalization", rms, *match, root, rewriter);
}

}  // namespace

Transformer NormalizationFusion() {
  return {"Makes a LayerNormalization or an RMSNormalization of its formula", {"Div", "Mul"}, Fuse};
}

}  // namespace tenon::core
