// layer(x, w, b) * scale + shift -> layer(x, w * scale, b * scale + shift)
//
// The layer is a Conv, a ConvTranspose, a Gemm, a MatMul of matrices or a BatchNormalization. Its
// weight need not be a constant if there is only a shift. In float16, only a BatchNormalization is
// folded, with a declared tolerance.
#include <cmath>

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "transformers/matching/channel_map.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

constexpr float kSmallestNormalHalf = 0x1p-14F;
constexpr double kMaxHalfTolerance = 0x1p-4;

// Where a weight keeps its output channels: it is [groups, rows, channels of a group, run].
struct Layout {
  int64_t groups = 1;
  int64_t rows = 1;
  int64_t run = 1;
};

std::optional<Layout> LayoutOf(const Node& layer, const Shape& w, const Rewriter& rewriter) {
  if (layer.Is("BatchNormalization")) return Layout{};
  if (w.size() != rewriter.fact(layer.output(0)).rank()) return std::nullopt;
  if (layer.Is("Conv")) return Layout{.run = Product(w, 1)};
  if (layer.Is("ConvTranspose")) {
    const int64_t groups = layer.op().Int("group", 1);
    if (groups < 1) return std::nullopt;
    return Layout{groups, w[0] / groups, Product(w, 2)};
  }
  return layer.op().Flag("transB") ? Layout{.run = w[1]} : Layout{.rows = w[0]};
}

// Rounds floats to `dtype`, if that is float16. No tensor if an element would not be finite.
Tensor Narrowed(const Tensor& tensor, DType dtype, const Rewriter& rewriter) {
  constexpr float kLargestHalf = 65504;
  if (!tensor || dtype != DType::kFloat16) return tensor;
  // A Cast is evaluated only where it is exact.
  std::vector<float> rounded;
  for (const float x : tensor.values<float>()) {
    if (std::abs(x) > kLargestHalf) return {};
    const float step = std::ldexp(0x1p-10F, std::ilogb(std::max(std::abs(x), kSmallestNormalHalf)));
    rounded.push_back(std::nearbyint(x / step) * step);
  }
  return Converted(Tensor::Of<float>(tensor.shape(), rounded), dtype, rewriter);
}

DType Widened(DType dtype) { return dtype == DType::kFloat16 ? DType::kFloat : dtype; }

// Whether all the weights of one of `count` channels are so small that float16 keeps fewer digits.
bool HasSubnormalChannel(const Tensor& weight, size_t count, int64_t run) {
  std::vector<float> largest(count);
  for (int64_t i = 0; i < weight.size(); ++i) {
    float& of_channel = largest[i / run % count];
    of_channel = std::max(of_channel, std::abs(weight.data<float>()[i]));
  }
  return absl::c_any_of(largest, [](float x) { return x > 0 && x < kSmallestNormalHalf; });
}

// No tensor if the weight does not have this layout, or would leave the range of its type.
Tensor ScaledWeight(const Tensor& weight, const Layout& layout, const std::vector<double>& scale,
                    const Rewriter& rewriter) {
  const int64_t width = std::ssize(scale) / layout.groups;
  if (weight.size() == 0 || weight.size() != layout.rows * layout.run * width * layout.groups)
    return {};
  std::vector<double> factors;
  for (int64_t row = 0; row < (layout.groups == 1 ? 1 : layout.groups * layout.rows); ++row)
    std::copy_n(&scale[row / layout.rows * width], width, std::back_inserter(factors));
  const Tensor wide = Converted(weight, Widened(weight.dtype()), rewriter);
  const Tensor scaled = wide ? Scaled(wide, factors, layout.run) : Tensor();
  if (weight.dtype() == DType::kFloat16 && HasSubnormalChannel(scaled, factors.size(), layout.run))
    return {};
  return Narrowed(scaled, weight.dtype(), rewriter);
}

Tensor MappedBias(const Node& layer, const ChannelMap& map, DType dtype, const Rewriter& rewriter) {
  const int64_t channels = std::ssize(map.scale);
  std::optional<std::vector<double>> bias = layer.input(2)
                                                ? PerChannel(layer.input(2), 2, channels, rewriter)
                                                : std::vector<double>(channels);
  if (!bias) return {};
  const double beta = layer.op().Float("beta", 1);
  for (int64_t c = 0; c < channels; ++c)
    (*bias)[c] = (*bias)[c] * beta * map.scale[c] + map.shift[c];
  return Narrowed(FiniteTensor(Widened(dtype), {channels}, *bias), dtype, rewriter);
}

// Rounded weights move a sum by a few of its last bits, which shows where the shift cancels it.
double HalfTolerance(const ChannelMap& map) {
  double largest = 1;
  for (const double shift : map.shift) largest = std::max(largest, std::abs(shift));
  return largest * 0x1p-9;
}

bool IsLayer(const Node& node, const Rewriter& rewriter) {
  const auto is_matrix = [&](const Value* input) { return rewriter.fact(input).rank() == 2; };
  if (node.Is("MatMul")) return absl::c_all_of(node.inputs(), is_matrix);
  return node.Is("Conv") || node.Is("ConvTranspose") || node.Is("Gemm") ||
         (node.Is("BatchNormalization") && node.num_outputs() == 1 &&
          node.op().Flag("spatial", true));
}

Outcome Fold(const Node& node, Rewriter& rewriter) {
  const bool swapped = node.num_inputs() == 2 && node.input(0)->is_constant();
  const Node* layer = SoleProducer(node.input(swapped ? 1 : 0));
  if (!layer || !IsLayer(*layer, rewriter))
    return Decline("it does not follow a layer that only it reads");
  const std::optional<ChannelMap> map = AsChannelMap(node, rewriter);
  if (!map) return Decline("it does not scale or shift each channel by a constant");
  if (ReadsDequantized(*layer)) return Decline("the layer is quantized");
  const DType dtype = rewriter.fact(map->x).dtype;
  if (rewriter.fact(layer->input(1)).dtype != dtype)
    return Decline("the weight is not of the data's type");
  const Tensor bias = MappedBias(*layer, *map, dtype, rewriter);
  if (!bias) return Decline("the bias is not a finite constant for each channel");
  if (IsRoundingAddend(layer->input(2)) ||
      absl::c_any_of(map->shift, [](double shift) { return IsRoundingAddend(shift); }))
    return Decline("a term is so large that adding it rounds the others");
  if (RoundingMatters(node.output(0), rewriter)) return Decline(kRoundingMatters);
  const double tolerance = dtype == DType::kFloat16 ? HalfTolerance(*map) : 0;
  if (tolerance > (node.Is("BatchNormalization") ? kMaxHalfTolerance : 0))
    return Decline("rounding the weights to float16 would cost too many digits");

  std::vector<const Value*> inputs = layer->inputs();
  if (absl::c_any_of(map->scale, [](double factor) { return factor != 1; })) {
    const Tensor* weight = ConstantOf(inputs[1]);
    if (!weight) return Decline("the weight is not a constant");
    const std::optional<Layout> layout = LayoutOf(*layer, weight->shape(), rewriter);
    if (!layout) return Decline("the weight has no axis for the channels");
    if (!MayCopy(inputs[1], rewriter)) return Decline("it would grow the model");
    Tensor scaled = ScaledWeight(*weight, *layout, map->scale, rewriter);
    if (!scaled) return Decline("the weight would leave the range of its type");
    inputs[1] = rewriter.Constant(std::move(scaled));
  }
  rewriter.DeclareTolerance(tolerance);
  inputs.resize(std::max<size_t>(inputs.size(), 3));
  inputs[2] = rewriter.Constant(bias);
  Attributes attributes = layer->op().attributes();
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "beta"; });
  const std::string_view op = layer->Is("MatMul") ? "Gemm" : layer->op().type();
  return ReplaceAndPrune(node.output(0), rewriter.Make(op, inputs, std::move(attributes)),
                         rewriter);
}

}  // namespace

Transformer ChannelFolding() {
  return {"Folds BatchNormalization and per-channel arithmetic into the layer before it",
          {"Add", "BatchNormalization", "Div", "Mul", "Neg", "Sub"},
          Fold};
}

}  // namespace tenon::core
