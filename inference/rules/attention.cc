#include "inference/facts/rule.h"
#include "inference/rules/support/common.h"
#include "inference/rules/support/float_inputs.h"
#include "inference/rules/support/heads.h"

namespace tenon::core {
namespace {

Status Attention(RuleContext& c) {
  ASSIGN_OR_RETURN(const Dims q, HeadsOf(c, 0, "q_num_heads"));
  ASSIGN_OR_RETURN(const Dims k, HeadsOf(c, 1, "kv_num_heads"));
  ASSIGN_OR_RETURN(const Dims v, HeadsOf(c, 2, "kv_num_heads"));
  const Dims keys = Present(c, 4, k);
  const Dims values = Present(c, 5, v);
  c.output(1).shape = keys;
  c.output(2).shape = values;
  c.output(3).shape = Dims{q[0], q[1], q[2], keys[2]};
  return c.SetShape(c.input(0).rank() == 3 ? Dims{q[0], q[2], q[1] * values[3]}
                                           : Dims{q[0], q[1], q[2], values[3]});
}

Status LinearAttention(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1, 2}, {4, 5}));
  ASSIGN_OR_RETURN(const int64_t q_heads, HeadCount(c.op(), "q_num_heads"));
  ASSIGN_OR_RETURN(const int64_t heads,
                   HeadCount(c.op(), c.op().Flag("v_num_heads") ? "v_num_heads" : "kv_num_heads"));
  const Dims q = c.ShapeOfRank(0, 3);
  const Dim key_size = FloorDiv(q[2], q_heads);
  const Dim value_size = FloorDiv(c.ShapeOfRank(2, 3)[2], heads);
  const DType state = c.Has(3) ? c.input(3).dtype : dtype;
  c.output(0) = Fact::OfTensor(dtype, Dims{q[0], q[1], value_size * std::max(q_heads, heads)});
  c.output(1) = Fact::OfTensor(state, Dims{q[0], heads, key_size, value_size});
  c.output(2) = Fact::OfTensor(state, Dims{q[0], q[1], heads, key_size, value_size});
  return OkStatus();
}

Status CausalConvWithState(RuleContext& c) {
  ASSIGN_OR_RETURN(const DType dtype, FloatInputs(c, {0, 1}, {2, 3}));
  c.output(0) = c.output(1) = Fact::OfTensor(dtype);
  const bool channels_last = c.op().Flag("channels_last");
  if (channels_last && !c.input(0).shape) return OkStatus();
  Dims x = c.ShapeOfRank(0, channels_last ? std::max(c.input(0).rank(), 3) : 3);
  c.output(0).shape = x;
  x[channels_last ? 1 : 2] = (c.ShapeOfRank(1, 3)[2] - 1) * c.op().Int("dilation", 1);
  c.output(1).shape = x;
  return OkStatus();
}

constexpr Rule kRules[] = {
    {"Attention", 23, Attention},
    {"CausalConvWithState com.microsoft.CausalConvWithState", 1, CausalConvWithState,
     Rule::kNothing},
    {"LinearAttention com.microsoft.LinearAttention", 1, LinearAttention, Rule::kNothing},
    {"GeGLU RotaryEmbedding SwiGLU", 1, SameShape},
};

}  // namespace

absl::Span<const Rule> AttentionRules() { return kRules; }

}  // namespace tenon::core
