#include "graph/ir/contrib_attributes.h"

#include "absl/container/flat_hash_map.h"

namespace tenon::core {
namespace {

struct KnownAttribute {
  std::string_view name;
  Attribute::Payload example;  // of its type
  bool is_only_value = false;
};
using KnownAttributes = std::vector<KnownAttribute>;

KnownAttribute Int(std::string_view name) { return {name, int64_t{0}}; }
KnownAttribute Float(std::string_view name) { return {name, 0.0F}; }
KnownAttribute String(std::string_view name) { return {name, std::string()}; }
KnownAttribute StringList(std::string_view name) { return {name, std::vector<std::string>()}; }
KnownAttribute IntList(std::string_view name) { return {name, Ints()}; }
KnownAttribute FloatList(std::string_view name) { return {name, std::vector<float>()}; }
// One that tenon does not implement. Tools write out its default, which changes nothing.
KnownAttribute OnlyDefault(std::string_view name, int64_t value) { return {name, value, true}; }

const KnownAttributes* FindKnownAttributes(std::string_view op_name) {
  static const auto& table = *new absl::flat_hash_map<std::string_view, KnownAttributes>{
      {"Affine", {Float("alpha"), Float("beta")}},
      {"Crop", {IntList("border"), IntList("scale")}},
      {"DynamicSlice", {}},
      {"ImageScaler", {FloatList("bias"), Float("scale")}},
      // Before opset 9, which made it standard.
      {"MeanVarianceNormalization",
       {Int("across_channels"), IntList("axes"), Int("normalize_variance")}},
      {"ParametricSoftplus", {Float("alpha"), Float("beta")}},
      {"Scale", {Float("scale")}},
      {"ScaledTanh", {Float("alpha"), Float("beta")}},
      {"SimplifiedLayerNormalization", {Int("axis"), Float("epsilon"), Int("stash_type")}},
      // Before opset 10.
      {"ThresholdedRelu", {Float("alpha")}},
      {"com.microsoft.Attention",
       {Int("do_rotary"), Float("mask_filter_value"), Int("num_heads"),
        Int("past_present_share_buffer"), IntList("qkv_hidden_sizes"), Int("rotary_embedding_dim"),
        Float("scale"), Int("unidirectional")}},
      {"com.microsoft.BiasGelu", {}},
      {"com.microsoft.CDist", {String("metric")}},
      {"com.microsoft.CausalConvWithState",
       {String("activation"), Int("channels_last"), Int("dilation"),
        OnlyDefault("input_channel_offset", 0), OnlyDefault("input_channels", 0),
        OnlyDefault("ndim", 1), OnlyDefault("state_channels_last", -1),
        OnlyDefault("state_length", 0), OnlyDefault("state_update_capacity", 0),
        OnlyDefault("state_window", 0)}},
      {"com.microsoft.DequantizeLinear", {Int("axis")}},
      {"com.microsoft.DynamicQuantizeLSTM",
       {FloatList("activation_alpha"), FloatList("activation_beta"), StringList("activations"),
        Float("clip"), String("direction"), Int("hidden_size"), Int("input_forget")}},
      {"com.microsoft.DynamicQuantizeMatMul", {}},
      {"com.microsoft.EmbedLayerNormalization", {Float("epsilon"), Int("mask_index_type")}},
      {"com.microsoft.FastGelu", {}},
      {"com.microsoft.FusedConv",
       {String("activation"), FloatList("activation_params"), String("auto_pad"),
        IntList("dilations"), Int("group"), IntList("kernel_shape"), IntList("pads"),
        IntList("strides")}},
      {"com.microsoft.FusedGemm",
       {String("activation"), Float("activation_alpha"), Float("activation_beta"),
        Float("activation_gamma"), Float("alpha"), Float("beta"), Int("transA"), Int("transB")}},
      {"com.microsoft.FusedMatMul",
       {Float("alpha"), Int("transA"), Int("transB"), Int("transBatchA"), Int("transBatchB")}},
      {"com.microsoft.GatedAdd", {}},
      {"com.microsoft.GatedRMSNorm", {String("activation"), Float("epsilon")}},
      {"com.microsoft.GatherBlockQuantized",
       {Int("bits"), Int("block_size"), Int("gather_axis"), Int("quantize_axis")}},
      {"com.microsoft.Gelu", {}},
      {"com.microsoft.GroupQueryAttention",
       {Int("causal"), Int("do_rotary"), Float("k_norm_epsilon"), String("k_quant_type"),
        Int("kv_cache_bit_width"), Int("kv_num_heads"), Int("local_window_size"), Int("num_heads"),
        Float("q_norm_epsilon"), Float("qk_norm_epsilon"), Int("qk_output"),
        Int("rotary_interleaved"), Float("scale"), Int("sliding_window_cache"),
        Int("smooth_softmax"), Float("softcap"), String("v_quant_type")}},
      {"com.microsoft.LinearAttention",
       {Int("chunk_size"), Int("kv_num_heads"), Int("q_num_heads"), Float("scale"),
        OnlyDefault("state_window", 0), String("update_rule")}},
      {"com.microsoft.LinearAttentionGate", {}},
      {"com.microsoft.MRotaryEmbedding",
       {Int("interleaved"), OnlyDefault("is_packed_batching", 0), Int("mrope_layout"),
        IntList("mrope_section"), Int("num_heads"), Int("rotary_embedding_dim"), Float("scale")}},
      {"com.microsoft.MatMulBnb4",
       {Int("K"), Int("N"), Int("block_size"), Int("quant_type"), Int("training_mode"),
        Int("transB")}},
      {"com.microsoft.MatMulIntegerToFloat", {}},
      {"com.microsoft.MatMulNBits",
       {Int("K"), Int("N"), Int("accuracy_level"), Int("bits"), Int("block_size"),
        OnlyDefault("weight_prepacked", 0)}},
      {"com.microsoft.MoE",
       {Float("activation_alpha"), Float("activation_beta"), String("activation_type"), Int("k"),
        Int("normalize_routing_weights"), Int("swiglu_fusion"), Float("swiglu_limit"),
        OnlyDefault("swiglu_limit_after_activation", 0), Int("use_sparse_mixer")}},
      {"com.microsoft.MultiHeadAttention",
       {Float("mask_filter_value"), Int("num_heads"), Float("scale"), Int("unidirectional")}},
      {"com.microsoft.QAttention",
       {Int("do_rotary"), Float("mask_filter_value"), Int("num_heads"),
        Int("past_present_share_buffer"), Float("scale"), Int("unidirectional")}},
      {"com.microsoft.QEmbedLayerNormalization", {Float("epsilon")}},
      {"com.microsoft.QGemm", {Float("alpha"), Int("transA"), Int("transB")}},
      {"com.microsoft.QLinearAdd", {}},
      {"com.microsoft.QLinearAveragePool",
       {String("auto_pad"), Int("ceil_mode"), Int("channels_last"), Int("count_include_pad"),
        IntList("kernel_shape"), IntList("pads"), IntList("strides")}},
      {"com.microsoft.QLinearConcat", {Int("axis")}},
      {"com.microsoft.QLinearGlobalAveragePool", {Int("channels_last")}},
      {"com.microsoft.QLinearLeakyRelu", {Float("alpha")}},
      {"com.microsoft.QLinearMul", {}},
      {"com.microsoft.QLinearSigmoid", {}},
      {"com.microsoft.QLinearSoftmax", {Int("axis"), Int("opset")}},
      {"com.microsoft.QLinearWhere", {}},
      {"com.microsoft.QMoE",
       {Int("accuracy_level"), Float("activation_alpha"), Float("activation_beta"),
        String("activation_type"), Int("k"), Int("normalize_routing_weights"), Int("swiglu_fusion"),
        Float("swiglu_limit"), OnlyDefault("swiglu_limit_after_activation", 0),
        Int("use_sparse_mixer"), Int("block_size"), Int("expert_weight_bits"),
        Int("fc1_expert_weight_bits"), Int("fc2_expert_weight_bits"), Int("fc3_expert_weight_bits"),
        String("quant_type"), Int("weights_prepacked")}},
      {"com.microsoft.QuantizeLinear", {Int("axis")}},
      {"com.microsoft.QuickGelu", {Float("alpha")}},
      {"com.microsoft.RotaryEmbedding",
       {Int("interleaved"), Int("is_packed_batching"), Int("num_heads"),
        Int("rotary_embedding_dim"), Float("scale")}},
      {"com.microsoft.SkipLayerNormalization", {Float("epsilon")}},
      {"com.microsoft.SkipSimplifiedLayerNormalization", {Float("epsilon")}},
      {"com.microsoft.Tokenizer",
       {Int("mark"), Int("mincharnum"), String("pad_value"), StringList("separators"),
        String("tokenexp")}},
  };
  const auto found = table.find(op_name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

std::optional<std::string> DescribeUnknownAttribute(const Op& op) {
  const KnownAttributes* all = op.schema() ? nullptr : FindKnownAttributes(op.name());
  if (!all) return std::nullopt;
  for (const Attribute& attribute : op.attributes()) {
    // ONNX leaves names that start with two underscores to tools.
    if (attribute.name.starts_with("__")) continue;
    const auto describe = [&](const auto&... rest) {
      return absl::StrCat("the attribute '", attribute.name, "'", rest...);
    };
    const auto known = std::ranges::find(*all, attribute.name, &KnownAttribute::name);
    if (known == all->end()) return describe();
    if (attribute.value.index() != known->example.index()) return describe(" of this type");
    if (known->is_only_value && attribute.value != known->example)
      return describe(" set to ", std::get<int64_t>(attribute.value));
    if (std::ranges::count(op.attributes(), attribute.name, &Attribute::name) > 1)
      return describe(" given twice");
  }
  return std::nullopt;
}

Attributes ListContribAttributes(std::string_view op_name) {
  Attributes attributes;
  if (const KnownAttributes* all = FindKnownAttributes(op_name)) {
    for (const KnownAttribute& known : *all)
      attributes.push_back({std::string(known.name), known.example});
  }
  return attributes;
}

}  // namespace tenon::core
