// Conv(x * scale + shift, w, b) -> Conv(x, w * scale, b + Conv(shift, w))
//
// A Conv takes a scale for each channel, and a shift unless it pads. A ConvTranspose, a Gemm and a
// MatMul take one factor.
#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/channel_map.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pattern.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

// A factor further from 1 could make a weight underflow.
constexpr double kMaxFactor = 1 << 12;
// A larger shift may centre data that is far from 0, whose sums would cancel against the bias.
constexpr double kMaxShift = 4;

bool Pads(const Op& conv) {
  return conv.String("auto_pad", "").starts_with("SAME") ||
         absl::c_any_of(conv.IntList("pads"), [](int64_t pad) { return pad != 0; });
}

// As the map of one channel.
std::optional<ChannelMap> AsFactor(const Node& node, const Rewriter& rewriter) {
  if (!node.Is("Mul") && !node.Is("Div")) return std::nullopt;
  const int side = node.Is("Mul") && node.input(0)->is_constant() ? 0 : 1;
  const std::optional<double> number = NumberOf(node.input(side));
  if (!number || !IsScalarOperand(node, side, rewriter)) return std::nullopt;
  return ChannelMap{node.input(1 - side), {node.Is("Div") ? 1 / *number : *number}, {0}};
}

// Runtimes fuse the formula of a Gelu before a product of matrices, but only with its factor.
bool EndsGelu(const Node& node, const Rewriter& rewriter) {
  static const auto& gelu =
      *new Pattern(Pattern() * (1 + (Call("Erf", {Pattern()}) | Call("Tanh", {Pattern()}))) / 2);
  return gelu.MatchAt(node, rewriter).has_value();
}

// For each filter of a Conv and each channel that it reads, that channel's entry.
std::vector<double> PerKernel(const std::vector<double>& entries, const Shape& w) {
  if (entries.size() == 1) return entries;
  const int64_t filters_per_group = w[0] * w[1] / std::ssize(entries);
  std::vector<double> spread;
  for (int64_t filter = 0; filter < w[0]; ++filter)
    std::copy_n(&entries[filter / filters_per_group * w[1]], w[1], std::back_inserter(spread));
  return spread;
}

Tensor ShiftedBias(const Node& conv, const Tensor& w, const ChannelMap& map,
                   const Rewriter& rewriter) {
  std::vector<double> bias =
      conv.input(2) ? FloatsOf(conv.input(2), rewriter) : std::vector<double>(w.dim(0));
  if (bias.size() != w.dim(0)) return {};
  const std::vector<double> shifts = PerKernel(map.shift, w.shape());
  const std::vector<double> weights = w.ToDoubles();
  const int64_t taps = Product(w.shape(), 2);
  for (int64_t i = 0; i < w.size(); ++i)
    bias[i / taps / w.dim(1)] += weights[i] * shifts[i / taps % shifts.size()];
  return FiniteTensor(w.dtype(), {w.dim(0)}, bias);
}

Outcome Fold(const Node& layer, Rewriter& rewriter) {
  const Node* before = SoleProducer(layer.input(0));
  const Tensor* w = ConstantOf(layer.input(1));
  if (!before || !w || !IsFloatOrDouble(w->dtype()) || w->size() == 0)
    return Decline("it has no weights of floats, or is not the only reader of its input");
  const bool is_conv = layer.Is("Conv");
  std::optional<ChannelMap> map = AsFactor(*before, rewriter);
  if (!map && is_conv) map = AsChannelMap(*before, rewriter);
  if (!map || ReadsDequantized(*before))
    return Decline("its input is not scaled or shifted by a constant");
  if ((layer.Is("MatMul") || layer.Is("Gemm")) && EndsGelu(*before, rewriter))
    return Decline("the factor is part of a Gelu");
  const int64_t groups = layer.op().Int("group", 1);
  if (map->scale.size() > 1 && (w->rank() < 3 || groups < 1 || w->dim(0) % groups != 0 ||
                                w->dim(1) * groups != std::ssize(map->scale)))
    return Decline("its weights do not match the channels");
  for (size_t c = 0; c < map->scale.size(); ++c) {
    const double factor = std::abs(map->scale[c]);
    if (!(factor <= kMaxFactor && factor >= 1 / kMaxFactor && std::abs(map->shift[c]) <= kMaxShift))
      return Decline("a constant is too large or too small to fold into weights");
  }
  const bool shifts = absl::c_any_of(map->shift, [](double shift) { return shift != 0; });
  if (shifts && (Pads(layer.op()) || w->rank() < 3))
    return Decline("its padding would not be shifted");
  if (RoundingMatters(layer.output(0), rewriter)) return Decline(kRoundingMatters);
  if (!MayCopy(layer.input(1), rewriter)) return Decline("it would grow the model");

  Tensor scaled = Scaled(*w, PerKernel(map->scale, w->shape()),
                         map->scale.size() == 1 ? w->size() : Product(w->shape(), 2));
  Tensor bias = shifts ? ShiftedBias(layer, *w, *map, rewriter) : Tensor();
  if (!scaled || (shifts && !bias))
    return Decline("a weight or the bias would not be a finite constant");
  std::vector<const Value*> inputs = {map->x, rewriter.Constant(std::move(scaled))};
  if (shifts || layer.input(2))
    inputs.push_back(shifts ? rewriter.Constant(std::move(bias)) : layer.input(2));
  return ReplaceAndPrune(layer.output(0), Remake(layer, inputs, rewriter), rewriter);
}

}  // namespace

Transformer InputScaleFolding() {
  return {"Folds a constant factor or shift into the weights of the layer after it",
          {"Conv", "ConvTranspose", "Gemm", "MatMul"},
          Fold};
}

}  // namespace tenon::core
