// x * (1 + erf(x / sqrt(2))) / 2 -> Gelu(x), and the same for the approximation by tanh.
//
// If the half has gone into the weights of a convolution, the rest is 2 * Gelu(x).
#include <cmath>
#include <numbers>

#include "transformers/matching/pattern.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

constexpr double kCubic = 0.044715;
const double kSlope = std::sqrt(2 / std::numbers::pi);

struct Formula {
  Pattern x;
  Pattern cubic = (kCubic * Call("Pow", {x, 3})) | (kCubic * x * x * x);
  Pattern square = (kCubic * Call("Pow", {x, 2})) | (kCubic * x * x);
  Pattern tanh = Call("Tanh", {(kSlope * (x + cubic)) | (kSlope * x * (1 + square))});
  Pattern sigmoid = Call("Erf", {x / std::numbers::sqrt2}) | tanh;
  Pattern gelu = (x * (1 + sigmoid) / 2) | (x * (0.5 + sigmoid / 2));
  Pattern doubled = x * (1 + sigmoid);
};

bool FeedsOnlyConvolution(const Value* value) {
  const Node& user = (*value->uses().begin()).user();
  return value->has_one_use() && (user.Is("Conv") || user.Is("ConvTranspose"));
}

Outcome Fuse(const Node& root, Rewriter& rewriter) {
  if (!rewriter.Has("Gelu")) return Decline("Gelu needs opset 20");
  if (rewriter.fact(root.output(0)).dtype != DType::kFloat) return Decline("its type is not float");
  static const auto& formula = *new Formula;
  std::optional<Match> match = formula.gelu.MatchAt(root, rewriter);
  if (!match && FeedsOnlyConvolution(root.output(0)))
    match = formula.doubled.MatchAt(root, rewriter);
  if (!match) return Decline("it is not the last node of the formula");
  Attributes attributes;
  if ((*match)[formula.tanh]) attributes.push_back({"approximate", std::string("tanh")});
  const Value* y = rewriter.Make("Gelu", {(*match)[formula.x]}, attributes);
  if ((*match)[formula.doubled])
    y = rewriter.Make("Mul", {y, rewriter.Constant(Tensor::Scalar(2.0F))});
  return ReplaceAndPrune(root.output(0), y, rewriter);
}

}  // namespace

Transformer GeluFusion() {
  return {"Makes one Gelu of its formula, with Erf or with Tanh", {"Div", "Mul"}, Fuse};
}

}  // namespace tenon::core
