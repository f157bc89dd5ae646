// SkipLayerNormalization(x, skip, gain, shift) -> LayerNormalization(x + skip, gain, shift)
//
// And so on for the operators that onnxruntime fuses, and those that ONNX once tried and dropped.
#include "graph/operators/channels.h"
#include "graph/operators/matmul.h"
#include "graph/operators/traits.h"
#include "transformers/conversion/standard_operators.h"

namespace tenon::core {
namespace {

StatusOr<const Value*> Activate(const Value* x, const Activation& activation, Builder& b) {
  const auto [function, alpha, beta] = activation;
  const auto with = [&](std::string_view op, const char* second = nullptr) {
    Attributes attributes = {{"alpha", activation.alpha}};
    if (second) attributes.push_back({second, activation.beta});
    return b(op, {x}, std::move(attributes));
  };
  switch (function) {
    case Activation::kNone:
      return x;
    case Activation::kClip:
      if (alpha == 0 && std::isinf(beta)) return b("Relu", {x});
      return b("Clip", {x, b.Like(alpha, x), b.Like(beta, x)});
    case Activation::kLeakyRelu:
      return with("LeakyRelu");
    case Activation::kHardSigmoid:
      return with("HardSigmoid", "beta");
    case Activation::kHardSwish:
      return b("Mul", {x, with("HardSigmoid", "beta")});
    case Activation::kSigmoid:
      return b("Sigmoid", {x});
    case Activation::kSwish:
      return b("Mul", {x, b("Sigmoid", {x})});
    case Activation::kTanh:
      return b("Tanh", {x});
    case Activation::kGelu:
      return b("Gelu", {x});
    case Activation::kTanhGelu:
      return b("Gelu", {x}, {{"approximate", std::string("tanh")}});
    case Activation::kAffine:
      return b.Plus(b.Times(x, alpha), b.Like(beta, x));
    case Activation::kCelu:
      return with("Celu");
    case Activation::kElu:
      return with("Elu");
    case Activation::kScaledTanh:
      return b.Times(b("Tanh", {b.Times(x, beta)}), alpha);
    case Activation::kSelu:
      return with("Selu", "gamma");
    case Activation::kSoftplus:
      return b.Times(b("Softplus", {b.Times(x, beta)}), alpha);
    case Activation::kSoftsign:
      return b("Softsign", {x});
    case Activation::kThresholdedRelu:
      return b("Where", {b("Greater", {x, b.Like(alpha, x)}), x, b.Like(0, x)});
  }
  return Unsupported("its activation is not known");
}

StatusOr<ValueList> Activated(const Value* x, const StatusOr<Activation>& activation, Builder& b) {
  RETURN_IF_ERROR(activation.status());
  ASSIGN_OR_RETURN(const Value* y, Activate(x, *activation, b));
  return ValueList{y};
}

StatusOr<ValueList> OldActivation(const Draft& d, Builder& b) {
  return Activated(d.inputs[0], Activation::OfOperator(d.op).value_or(Activation()), b);
}

StatusOr<ValueList> Gelu(const Draft& d, Builder& b) {
  const Activation gelu{d.op.type() == "FastGelu" ? Activation::kTanhGelu : Activation::kGelu};
  return Activated(b.Plus(d.inputs[0], d.input(1)), gelu, b);
}

StatusOr<ValueList> QuickGelu(const Draft& d, Builder& b) {
  const Value* x = d.inputs[0];
  return ValueList{b("Mul", {x, b("Sigmoid", {b.Times(x, d.op.Float("alpha", 1.702F))})})};
}

// Without the attributes that start with "activation".
Draft Unfused(Draft d, std::string_view type) {
  for (const Attribute& attribute : Attributes(d.op.attributes())) {
    if (attribute.name.starts_with("activation")) d.Drop(attribute.name);
  }
  d.Become(type, Builder::kOpset);
  d.SetInput(3, nullptr);
  return d;
}

StatusOr<ValueList> FusedConv(const Draft& d, Builder& b) {
  absl::Span<const float> parameters = d.op.List<float>("activation_params");
  return Activated(b.Plus(b.Make(Unfused(d, "Conv"))[0], d.input(3)),
                   Activation::Named(d.op.String("activation", ""), parameters, parameters), b);
}

StatusOr<ValueList> FusedGemm(const Draft& d, Builder& b) {
  return Activated(b.Make(Unfused(d, "Gemm"))[0], Activation::OfFusedGemm(d.op), b);
}

StatusOr<ValueList> FusedMatMul(const Draft& d, Builder& b) {
  ValueList factors = d.inputs;
  for (const int i : {0, 1}) {
    const bool moves_batch = d.op.Flag(i == 0 ? "transBatchA" : "transBatchB");
    const bool transposes = d.op.Flag(i == 0 ? "transA" : "transB");
    if (!moves_batch && !transposes) continue;
    ASSIGN_OR_RETURN(const int rank, b.RankOf(factors[i]));
    ASSIGN_OR_RETURN(Ints perm, moves_batch ? BatchFirstPermutation(rank) : AllAxes(rank));
    if (transposes && rank > 1) std::swap(perm[rank - 2], perm[rank - 1]);
    factors[i] = b.Transpose(factors[i], perm);
  }
  return ValueList{b.Times(b("MatMul", factors), d.op.Float("alpha", 1))};
}

StatusOr<ValueList> Distances(const Draft& d, Builder& b) {
  const Value* differences = b("Sub", {b.Unsqueeze(d.inputs[0], {1}), d.inputs[1]});
  const bool takes_root = d.op.String("metric", "sqeuclidean") == "euclidean";
  return ValueList{
      b(takes_root ? "ReduceL2" : "ReduceSumSquare", {differences, b.List({2})}, "keepdims", 0)};
}

// With its mean and the reciprocal of its deviation, if `with_statistics`.
ValueList Normalize(const ValueList& inputs, bool is_centred, float epsilon, bool with_statistics,
                    Builder& b, int64_t axis = -1) {
  const Op op("", is_centred ? "LayerNormalization" : "RMSNormalization", Builder::kOpset,
              {{"axis", axis}, {"epsilon", epsilon}});
  if (is_centred) return b.Make({op, inputs, with_statistics ? 3 : 1});
  ValueList outputs = {b.Make({op, inputs})[0], nullptr, nullptr};
  if (!with_statistics || axis != -1) return outputs;
  const Value* x = b.Cast(inputs[0], DType::kFloat);
  const Value* mean_square = b("ReduceMean", {b("Mul", {x, x}), b.List({-1})});
  outputs[2] = b("Reciprocal", {b("Sqrt", {b.Plus(mean_square, b.Like(epsilon, x))})});
  return outputs;
}

StatusOr<ValueList> LayerNormalization(const Draft& d, Builder& b) {
  const bool is_centred = d.op.type() == "LayerNormalization";
  ValueList outputs = Normalize(d.inputs, is_centred, d.op.Float("epsilon", 1e-5F),
                                d.num_outputs > 1, b, d.op.Int("axis", -1));
  if (!is_centred) outputs.erase(outputs.begin() + 1);
  return outputs;
}

StatusOr<ValueList> SkipLayerNormalization(const Draft& d, Builder& b) {
  const bool is_centred = d.op.type() == "SkipLayerNormalization";
  const Value* sum = b.Plus(b.Plus(d.inputs[0], d.inputs[1]), d.input(is_centred ? 4 : 3));
  ValueList inputs = {sum, d.inputs[2]};
  if (is_centred && d.input(3)) inputs.push_back(d.inputs[3]);
  ValueList outputs = Normalize(inputs, is_centred, d.op.Float("epsilon", 1e-12F),
                                d.IsWanted(1) || d.IsWanted(2), b);
  outputs.resize(3);
  outputs.push_back(sum);
  return outputs;
}

StatusOr<ValueList> EmbedLayerNormalization(const Draft& d, Builder& b) {
  enum Input : uint8_t { kIds, kSegmentIds, kWords, kPlaces, kSegments, kGain, kShift, kMask, kAt };
  // The quantized form has five scales and five zero points in the place of the positions.
  const bool is_quantized = d.op.type().starts_with('Q');
  const auto real = [&](int i, const Value* part) {
    if (!is_quantized) return part;
    return b("DequantizeLinear", {part, d.input(kAt + i - kWords), d.input(kAt + 5 + i - kWords)});
  };
  const auto rows = [&](int table, const Value* ids) {
    return real(table, b("Gather", {d.inputs[table], ids}));
  };
  const Value* ids = d.inputs[kIds];
  const Value* places = !is_quantized && d.input(kAt) ? d.inputs[kAt] : b.Iota(b.Size(ids, 1));
  const Value* sum = b.Plus(rows(kWords, ids), rows(kPlaces, places));
  if (d.input(kSegments)) sum = b.Plus(sum, rows(kSegments, d.inputs[kSegmentIds]));
  const Value* y = Normalize({sum, real(kGain, d.inputs[kGain]), real(kShift, d.inputs[kShift])},
                             true, d.op.Float("epsilon", 1e-12F), false, b)[0];
  const Value* mask = d.input(kMask) ? d.inputs[kMask] : b.Times(ids, 0);
  const Value* ones = b.Cast(b("Equal", {mask, b.Like(1, mask)}), DType::kInt32);
  return ValueList{y, b("ReduceSum", {ones, b.List({1})}, "keepdims", 0), sum};
}

StatusOr<ValueList> GatedAdd(const Draft& d, Builder& b) {
  return ValueList{b.Plus(d.inputs[0], b("Mul", {d.inputs[1], d.inputs[2]}))};
}

StatusOr<ValueList> GatedRmsNorm(const Draft& d, Builder& b) {
  ASSIGN_OR_RETURN(const int64_t size, b.DimOf(d.inputs[1], 0));
  const Value* normal = Normalize({b.Reshape(d.inputs[0], {-1, size}), d.inputs[1]}, false,
                                  d.op.Float("epsilon", 1e-5F), false, b)[0];
  const bool is_sigmoid = d.op.String("activation", "") == "sigmoid";
  ASSIGN_OR_RETURN(
      const Value* gate,
      Activate(d.inputs[2], {is_sigmoid ? Activation::kSigmoid : Activation::kSwish}, b));
  return ValueList{b("Mul", {b("Reshape", {normal, b("Shape", {d.inputs[0]})}), gate})};
}

StatusOr<ValueList> LinearAttentionGate(const Draft& d, Builder& b) {
  return ValueList{b("Mul", {b("Softplus", {b.Plus(d.inputs[0], d.inputs[1])}), d.inputs[2]}),
                   d.input(3) ? b("Sigmoid", {d.inputs[3]}) : nullptr};
}

StatusOr<ValueList> ImageScaler(const Draft& d, Builder& b) {
  const Value* y = b.Times(d.inputs[0], d.op.Float("scale", 1));
  const absl::Span<const float> bias = d.op.List<float>("bias");
  if (bias.empty()) return ValueList{y};
  return ValueList{
      b.Plus(y, b.Cast(b.Constant(Tensor::Of({std::ssize(bias), 1, 1}, bias)), b.dtype(y)))};
}

StatusOr<ValueList> Crop(const Draft& d, Builder& b) {
  const Ints border = d.op.IntList("border");
  const Ints size = d.op.IntList("scale");
  Ints ends;
  for (const int i : {0, 1}) {
    const int64_t far = border[3 - i];
    ends.push_back(!size.empty() ? border[1 - i] + size[i] : far > 0 ? -far : INT64_MAX);
  }
  return ValueList{
      b("Slice", {d.inputs[0], b.List({border[1], border[0]}), b.List(ends), b.List({2, 3})})};
}

StatusOr<ValueList> DynamicSlice(const Draft& d, Builder& b) {
  return ValueList{b("Slice", d.inputs)};
}

// These became standard as they were.
StatusOr<ValueList> Adopted(const Draft& d, Builder& b) {
  constexpr int kOpsetOfAdoption = 29;
  Draft standard = d;
  const Schema* schema = FindSchema("", d.op.type(), kOpsetOfAdoption);
  for (const Attribute& attribute : d.op.attributes()) {
    if (std::ranges::count(schema->attributes, attribute.name, &Schema::AttributeSpec::name) > 0)
      continue;
    if (attribute.name == "channels_last" && d.op.Flag("channels_last"))
      return Unsupported("the standard's operator has no channels_last");
    // The others can only have their defaults.
    standard.Drop(attribute.name);
  }
  standard.Become(d.op.type(), kOpsetOfAdoption);
  return b.Make(standard);
}

constexpr ExpansionRow kExperimental[] = {
    {"Affine ParametricSoftplus ScaledTanh ThresholdedRelu", OldActivation},
    {"Crop", Crop},
    {"DynamicSlice", DynamicSlice},
    {"ImageScaler Scale", ImageScaler},
};

constexpr ExpansionRow kRows[] = {
    {"LayerNormalization SimplifiedLayerNormalization", LayerNormalization},
    {"com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu", Gelu},
    {"com.microsoft.CDist", Distances},
    {"com.microsoft.CausalConvWithState com.microsoft.LinearAttention", Adopted},
    {"com.microsoft.EmbedLayerNormalization com.microsoft.QEmbedLayerNormalization",
     EmbedLayerNormalization},
    {"com.microsoft.FusedConv", FusedConv},
    {"com.microsoft.FusedGemm", FusedGemm},
    {"com.microsoft.FusedMatMul", FusedMatMul},
    {"com.microsoft.GatedAdd", GatedAdd},
    {"com.microsoft.GatedRMSNorm", GatedRmsNorm},
    {"com.microsoft.LinearAttentionGate", LinearAttentionGate},
    {"com.microsoft.QuickGelu", QuickGelu},
    {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
     SkipLayerNormalization},
};

}  // namespace

Transformer ExperimentalOperatorExpansion() {
  return Expanding("ExperimentalOperatorExpansion",
                   "Spells out the operators that ONNX has dropped", kExperimental);
}

Transformer FusedOperatorExpansion() {
  return Expanding("FusedOperatorExpansion",
                   "Spells out onnxruntime's activations, normalizations and fused products",
                   kRows);
}

}  // namespace tenon::core
