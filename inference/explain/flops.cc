#include "inference/explain/flops.h"

#include "absl/strings/str_split.h"
#include "graph/operators/axes.h"
#include "graph/operators/einsum.h"

namespace tenon::core {
namespace {

// A node's shapes. Whatever is missing is unknown.
struct Shapes {
  Dims Of(const Value* value) const {
    return value ? inference.fact(value).shape.value_or(Dims(1)) : Dims(1);
  }
  Dims input(int i) const { return Of(node.input(i)); }
  Dims output(int i) const { return Of(i < node.num_outputs() ? node.output(i) : nullptr); }

  const Node& node;
  const Inference& inference;
};

Dim FromBack(const Dims& dims, size_t n) { return n <= dims.size() ? dims.end()[-n] : Dim(); }

// These count multiply-adds.

Dim MatrixProduct(const Shapes& s) {
  return Product(s.output(0)) * FromBack(s.input(0), s.node.op().Flag("transA") ? 2 : 1);
}

Dim Convolution(const Shapes& s) {
  const Dims weights = s.input(s.node.Is("QLinearConv") ? 3 : 1);
  const Dims image = s.node.Is("ConvTranspose") ? s.input(0) : s.output(0);
  return weights.size() < 2 ? Dim() : Product(image) * Product(weights, 1);
}

Dim Einsum(const Shapes& s) {
  Ints ranks;
  for (const Value* input : s.node.inputs()) ranks.push_back(s.inference.fact(input).rank());
  const StatusOr<Equation> equation = ParseEquation(s.node.op().String("equation", ""), ranks);
  if (!equation.ok() || std::ranges::count(ranks, -1) > 0) return {};
  Dims sizes(equation->num_labels, 1);
  for (int i = 0; i < ranks.size(); ++i) {
    for (int axis = 0; axis < ranks[i]; ++axis) {
      Dim& size = sizes[equation->inputs[i][axis]];
      if (size == 1) size = s.input(i)[axis];
    }
  }
  return Product(sizes) * (std::ssize(ranks) - 1);
}

Dim Recurrence(const Shapes& s) {
  const Dims x = s.input(0);
  return FromBack(x, 3) * FromBack(x, 2) * (Product(s.input(1)) + Product(s.input(2)));
}

// Both products, over all keys whether or not they are masked.
Dim Attention(const Shapes& s) {
  const std::string_view type = s.node.op().type();
  const bool projects =
      !s.node.op().domain().empty() && (type == "Attention" || type == "QAttention");
  const bool has_cache = s.node.num_outputs() > 1 && !s.node.output(1)->is_omitted();
  const bool has_keys = !projects && s.node.input(1);
  const Dims keys = has_cache ? s.output(1) : s.input(has_keys ? 1 : 0);
  const Dim length = has_cache || keys.size() == 4 ? FromBack(keys, 2)
                     : keys.size() > 1             ? keys[1]
                                                   : Dim();
  const Dim results = Product(s.output(0));
  const Dim projection = projects ? Product(s.input(0)) * FromBack(s.input(1), 1) : 0;
  return projection + ((has_keys ? Product(s.input(0)) : results) + results) * length;
}

Dim NotCounted(const Shapes&) { return {}; }

constexpr std::pair<std::string_view, Dim (*)(const Shapes&)> kCounters[] = {
    {"DynamicQuantizeMatMul FusedGemm FusedMatMul Gemm MatMul MatMulBnb4 MatMulInteger "
     "MatMulIntegerToFloat MatMulNBits QGemm QLinearMatMul",
     MatrixProduct},
    {"Conv ConvInteger ConvTranspose DeformConv FusedConv QLinearConv", Convolution},
    {"Einsum", Einsum},
    {"DynamicQuantizeLSTM GRU LSTM RNN", Recurrence},
    {"Attention GroupQueryAttention MultiHeadAttention QAttention", Attention},
    {"CausalConvWithState GroupedMatMul LinearAttention MoE QMoE", NotCounted},
};

}  // namespace

Dim CountFlops(const Node& node, const Inference& inference) {
  if (IsUnknownOperator(node) || node.op().definition()) return {};
  for (const auto& [types, count] : kCounters) {
    for (const std::string_view type : absl::StrSplit(types, ' ')) {
      if (type == node.op().type()) return 2 * count({node, inference});
    }
  }
  return 0;
}

}  // namespace tenon::core
