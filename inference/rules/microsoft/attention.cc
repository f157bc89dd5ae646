#include "inference/rules/support/float_inputs.h"
#include "inference/rules/support/heads.h"

namespace tenon::core {
namespace {

// Projects its input to queries, keys and values itself.
Status ProjectingAttention(RuleContext& c) {
  const bool is_quantized = c.op().type() == "QAttention";
  ASSIGN_OR_RETURN(const DType dtype, is_quantized ? FloatInputs(c, {2, 3, 4}, {8})
                                                   : FloatInputs(c, {0, 1}, {2, 4, 5}));
  const int past = is_quantized ? 8 : 4;
  ASSIGN_OR_RETURN(const int64_t heads, HeadCount(c.op(), "num_heads"));
  const Dims x = c.ShapeOfRank(0, 3);
  const Dims w = c.ShapeOfRank(1, 2);
  c.Merge(x[2], w[0], "the hidden sizes of input and weights");
  const Ints sizes = c.op().IntList("qkv_hidden_sizes");
  if (!sizes.empty() && sizes.size() != 3) return Invalid("qkv_hidden_sizes must have 3 elements");
  const Dim hidden = sizes.empty() ? FloorDiv(w[1], 3) : Dim(sizes[2]);
  Dim total = c.Has(past) ? c.ShapeOfRank(past, 5)[3] : 0;
  if (!c.Has(past) || !c.op().Flag("past_present_share_buffer")) total = total + x[1];
  c.output(0) = Fact::OfTensor(dtype, Dims{x[0], x[1], hidden});
  c.output(1) = Fact::OfTensor(dtype, Dims{2, x[0], heads, total, FloorDiv(hidden, heads)});
  return OkStatus();
}

Status MultiHeadAttention(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0}, {1, 2, 3, 5, 6, 7}));
  for (const int i : {0, 1, 2, 3}) c.output(i) = Fact::OfTensor(dtype);
  // Packed forms have rank 5: [batch, length, heads, 2 or 3, head size].
  if (!c.Has(1) || !c.Has(2)) {
    const Dims q = c.ShapeOfRank(0, c.Has(1) ? 3 : std::max(c.input(0).rank(), 3));
    return c.SetShape(Dims{q[0], q[1], q.size() == 5 ? q[2] * q[4] : q[2]});
  }
  ASSIGN_OR_RETURN(const Dims k, HeadsOf(c, 1, "num_heads"));
  ASSIGN_OR_RETURN(const Dims v, HeadsOf(c, 2, "num_heads"));
  const Dims q = c.ShapeOfRank(0, 3);
  // With past_sequence_length, the cache is a buffer that is filled in place.
  if (c.Has(8) && c.Has(6)) {
    c.output(1).shape = c.input(6).shape;
    c.output(2).shape = c.input(7).shape;
  } else {
    const Dims keys = Present(c, 6, k);
    c.output(1).shape = keys;
    c.output(2).shape = Present(c, 7, v);
    c.output(3).shape = Dims{q[0], keys[1], q[1], keys[2]};
  }
  return c.SetShape(Dims{q[0], q[1], c.input(2).rank() == 3 ? c.shape(2)[2] : v[1] * v[3]});
}

Status GroupQueryAttention(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0}, {1, 2}));
  ASSIGN_OR_RETURN(const int64_t heads, HeadCount(c.op(), "num_heads"));
  ASSIGN_OR_RETURN(const int64_t kv_heads, HeadCount(c.op(), "kv_num_heads"));
  const Dims q = c.ShapeOfRank(0, 3);
  // With no key, the query holds the heads of all three.
  const Dim size = FloorDiv(q[2], c.Has(1) ? Dim(heads) : Dim(kv_heads) * 2 + heads);
  c.output(0) = Fact::OfTensor(dtype, Dims{q[0], q[1], c.Has(1) ? q[2] : size * heads});
  const Dim total = c.input(6).Scalar();
  c.output(3) = Fact::OfTensor(dtype, Dims{q[0], heads, q[1], total});
  // Only a past tells the type of a quantized cache, and how its elements are packed.
  const bool is_quantized = c.op().String("k_quant_type", "NONE") != "NONE";
  if (!c.Has(3) && is_quantized) return OkStatus();
  Dims past = c.Has(3) ? c.ShapeOfRank(3, 4) : Dims{q[0], kv_heads, 0, size};
  if (!is_quantized) past[3] = c.Merge(size, past[3], "the sizes of a head and of its past");
  const Dim length = c.op().Int("sliding_window_cache", 0) == 1 ? past[2] : Max(past[2], total);
  c.output(1) = c.output(2) =
      Fact::OfTensor(c.Has(3) ? c.input(3).dtype : dtype, Dims{q[0], kv_heads, length, past[3]});
  return OkStatus();
}

Status LinearAttentionGate(RuleContext& c) {
  RETURN_IF_ERROR(LikeFloatInput(c));
  c.output(1) = c.output(0);
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"com.microsoft.Attention com.microsoft.QAttention", 1, ProjectingAttention, Rule::kNothing},
    {"com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.GatedAdd "
     "com.microsoft.GatedRMSNorm com.microsoft.Gelu com.microsoft.MRotaryEmbedding "
     "com.microsoft.MoE com.microsoft.QMoE com.microsoft.QuickGelu com.microsoft.RotaryEmbedding",
     1, LikeFloatInput, Rule::kNothing},
    {"com.microsoft.LinearAttentionGate", 1, LinearAttentionGate, Rule::kNothing},
    {"com.microsoft.GroupQueryAttention", 1, GroupQueryAttention, Rule::kNothing},
    {"com.microsoft.MultiHeadAttention", 1, MultiHeadAttention, Rule::kNothing},
};

}  // namespace

absl::Span<const Rule> MicrosoftAttentionRules() { return kRules; }

}  // namespace tenon::core
