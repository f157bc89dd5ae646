#include "transformers/matching/channel_map.h"

#include <array>
#include <cmath>

#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

// No layer has more, and a false declaration must not cost gigabytes.
constexpr int64_t kMaxChannels = int64_t{1} << 24;

std::optional<ChannelMap> OfBatchNormalization(const Node& node, int64_t channels,
                                               const Rewriter& rewriter) {
  // In old opsets it is asking for the statistics that makes it train.
  if (node.num_outputs() > 1 || node.op().Flag("training_mode") || !node.op().Flag("spatial", true))
    return std::nullopt;
  std::array<std::vector<double>, 4> parameters;
  for (int i = 0; i < 4; ++i) {
    parameters[i] = FloatsOf(node.input(i + 1), rewriter);
    if (parameters[i].size() != channels) return std::nullopt;
  }
  auto& [scale, shift, mean, variance] = parameters;
  const double epsilon = node.op().Float("epsilon", 1e-5F);
  for (int64_t c = 0; c < channels; ++c) {
    scale[c] /= std::sqrt(variance[c] + epsilon);
    shift[c] -= mean[c] * scale[c];
  }
  return ChannelMap{node.input(0), std::move(scale), std::move(shift)};
}

std::optional<ChannelMap> OfArithmetic(const Node& node, int side, int rank, int64_t channels,
                                       const Rewriter& rewriter) {
  const std::optional<std::vector<double>> operand =
      PerChannel(node.input(side), rank, channels, rewriter);
  if (!operand || (node.Is("Div") && side == 0)) return std::nullopt;
  ChannelMap map{node.input(1 - side), std::vector<double>(channels, 1),
                 std::vector<double>(channels, 0)};
  if (node.Is("Mul") || node.Is("Div")) {
    map.scale = *operand;
  } else {
    map.shift = *operand;
  }
  for (int64_t c = 0; c < channels; ++c) {
    if (node.Is("Div")) map.scale[c] = 1 / map.scale[c];
    if (node.Is("Sub")) (side == 0 ? map.scale : map.shift)[c] *= -1;
  }
  return map;
}

}  // namespace

std::optional<ChannelMap> AsChannelMap(const Node& node, const Rewriter& rewriter) {
  const int side = node.num_inputs() == 2 && node.input(0)->is_constant() ? 0 : 1;
  const Fact& x = rewriter.fact(node.input(1 - side));
  if (!x.shape || x.rank() < 2 || (!IsFloatOrDouble(x.dtype) && x.dtype != DType::kFloat16))
    return std::nullopt;
  const Dim& count = (*x.shape)[1];
  if (!count.is_constant() || count == 0 || count.offset() > kMaxChannels) return std::nullopt;
  const int64_t channels = count.offset();
  if (node.Is("BatchNormalization")) return OfBatchNormalization(node, channels, rewriter);
  if (node.Is("Neg")) {
    return ChannelMap{node.input(0), std::vector<double>(channels, -1),
                      std::vector<double>(channels, 0)};
  }
  if (node.Is("Add") || node.Is("Sub") || node.Is("Mul") || node.Is("Div"))
    return OfArithmetic(node, side, x.rank(), channels, rewriter);
  return std::nullopt;
}

std::optional<std::vector<double>> PerChannel(const Value* constant, int rank, int64_t channels,
                                              const Rewriter& rewriter) {
  const Tensor* tensor = ConstantOf(constant);
  if (!tensor || tensor->rank() > rank) return std::nullopt;
  const int axis = 1 - (rank - tensor->rank());
  const bool is_uniform = tensor->size() == 1;
  if (!is_uniform && (axis < 0 || tensor->size() != channels || tensor->dim(axis) != channels))
    return std::nullopt;
  const std::vector<double> elements = FloatsOf(constant, rewriter);
  if (elements.empty()) return std::nullopt;
  return is_uniform ? std::vector<double>(channels, elements[0]) : elements;
}

}  // namespace tenon::core
