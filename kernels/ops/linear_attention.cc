// The layers that carry a state of fixed size from token to token, in place of a growing cache.
#include <cmath>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"
#include "kernels/math/activation.h"
#include "kernels/product/attention.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

Status CheckCausalConv(KernelContext& c) {
  RETURN_IF_ERROR((CheckFloatKernel<4, 2>(c)));
  if (c.op().Int("dilation", 1) < 1 || c.op().Int("dilation", 1) > INT32_MAX)
    return Invalid("its dilation must be a positive size");
  return Choice(c.op(), "activation", "none", {"none", "silu", "swish"}).status();
}

// Depthwise, over the state and then the input.
Status CausalConvWithState(KernelContext& c) {
  RETURN_IF_ERROR(CheckCausalConv(c));
  const Tensor& x = c.input(0);
  const bool channels_last = c.op().Flag("channels_last");
  RETURN_IF_ERROR(CheckInput(c, 0, "input", kFloat,
                             Shape(channels_last ? std::max(x.rank(), 3) : 3, kAnySize)));
  const int time_axis = channels_last ? 1 : 2;
  const int64_t length = x.dim(time_axis);
  const int64_t channels = channels_last ? Product(x.shape(), 2) : x.dim(1);
  RETURN_IF_ERROR(CheckInput(c, 1, "weight", kFloat, {channels, 1, kAnySize}));
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "bias", kFloat, {channels}));
  const int64_t taps = c.input(1).dim(2);
  if (taps < 1 || taps > INT32_MAX) return Invalid("its kernel has ", taps, " taps");
  const int64_t dilation = c.op().Int("dilation", 1);
  const int64_t history = (taps - 1) * dilation;
  Shape state = x.shape();
  state[time_axis] = history;
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "past_state", kFloat, state));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, x.shape()));
  ASSIGN_OR_RETURN(Tensor present, c.Output(1, kFloat, state));
  if (y.size() + present.size() == 0) return OkStatus();
  c.pool().ParallelFor(x.dim(0) * channels, (length + 1) * taps, [&](int64_t begin, int64_t end) {
    const Scratch<float> samples(history + length, 0);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t channel = i % channels;
      const auto at = [&](int64_t t, int64_t times) {
        return channels_last ? (i / channels * times + t) * channels + channel : i * times + t;
      };
      for (int64_t t = 0; c.input(3) && t < history; ++t)
        samples[t] = c.input(3).data<float>()[at(t, history)];
      for (int64_t t = 0; t < length; ++t) samples[history + t] = x.data<float>()[at(t, length)];
      const float* weights = c.input(1).data<float>() + channel * taps;
      for (int64_t t = 0; t < length; ++t) {
        float sum = c.input(2) ? c.input(2).data<float>()[channel] : 0;
        for (int64_t k = 0; k < taps; ++k) sum += weights[k] * samples[t + k * dilation];
        y.mutable_data<float>()[at(t, length)] = sum;
      }
      for (int64_t t = 0; t < history; ++t)
        present.mutable_data<float>()[at(t, history)] = samples[length + t];
    }
  });
  if (c.op().String("activation", "none") != "none")
    Activate({Activation::kSwish}, y.mutable_data<float>(), y.size());
  return OkStatus();
}

class LinearAttention {
 public:
  enum Input : uint8_t { kQuery, kKey, kValue, kPast, kDecay, kRate, kNumInputs };

  static Status Check(KernelContext& c) {
    RETURN_IF_ERROR((CheckFloatKernel<kNumInputs, 3>(c)));
    ASSIGN_OR_RETURN(const int rule, Choice(c.op(), "update_rule", "gated_delta",
                                            {"linear", "gated", "delta", "gated_delta"}));
    if (!c.input(kDecay) == (rule % 2 == 1) || !c.input(kRate) == (rule >= 2))
      return Invalid(
          "it takes a decay if and only if its rule is gated, and beta likewise for delta");
    return OkStatus();
  }

  static Status Run(KernelContext& c) {
    RETURN_IF_ERROR(Check(c));
    LinearAttention attention;
    RETURN_IF_ERROR(attention.ReadInputs(c));
    return attention.Compute(c);
  }

 private:
  Status ReadInputs(const KernelContext& c) {
    constexpr std::string_view kNames[] = {"query", "key", "value", "past_state", "decay", "beta"};
    const Tensor& query = c.input(kQuery);
    if (!IsFloat(query.dtype()) || query.rank() != 3)
      return Invalid("its query must be floats of rank 3");
    for (int i = 0; i < kNumInputs; ++i) {
      if (i > kValue && !c.input(i)) continue;
      if (i != kPast)
        RETURN_IF_ERROR(
            CheckInput(c, i, kNames[i], query.dtype(), {query.dim(0), query.dim(1), kAnySize}));
      ASSIGN_OR_RETURN(inputs_[i], Convert(c.input(i), kFloat));
    }
    const int64_t q_heads = c.op().Int("q_num_heads", 0);
    const int64_t listed = c.op().Int("v_num_heads", 0);
    const int64_t heads = listed == 0 ? c.op().Int("kv_num_heads", 0) : listed;
    const auto divides = [](int64_t part, int64_t whole) {
      return part > 0 && whole > 0 && whole % part == 0;
    };
    const int64_t key_width = inputs_[kKey].dim(2);
    if (!divides(q_heads, query.dim(2)) || !divides(heads, inputs_[kValue].dim(2)) ||
        !divides(query.dim(2) / q_heads, key_width) ||
        !divides(key_width / (query.dim(2) / q_heads), heads) ||
        !divides(std::min(heads, q_heads), std::max(heads, q_heads)))
      return Invalid("its query, key and value do not split into its heads");
    q_ = Heads::OfColumns(inputs_[kQuery], 0, q_heads, query.dim(2) / q_heads);
    k_ = Heads::OfColumns(inputs_[kKey], 0, key_width / q_.size, q_.size);
    v_ = Heads::OfColumns(inputs_[kValue], 0, heads, inputs_[kValue].dim(2) / heads);
    if (const Tensor& decay = inputs_[kDecay]) {
      if (decay.dim(2) != heads && decay.dim(2) != heads * k_.size)
        return Invalid("its decay must have a column for each head, or for each element of a key");
      decay_ = Heads::OfColumns(decay, 0, heads, decay.dim(2) / heads);
    }
    if (const Tensor& rate = inputs_[kRate]) {
      if (rate.dim(2) != heads && rate.dim(2) != 1)
        return Invalid("its beta must have 1 or ", heads, " columns");
      rate_ = Heads::OfColumns(rate, 0, rate.dim(2), 1);
    }
    scale_ = ScaleOrDefault(c.op(), q_);
    return CheckOptionalInput(c, kPast, "past_state", c.input(kPast).dtype(),
                              {q_.batch, heads, k_.size, v_.size});
  }

  Status Compute(KernelContext& c) const {
    const int64_t out_heads = std::max(q_.count, v_.count);
    const int64_t area = k_.size * v_.size;
    const bool keeps_all = c.num_outputs() > 2;
    const Shape shapes[] = {{q_.batch, q_.length, out_heads * v_.size},
                            {q_.batch, v_.count, k_.size, v_.size},
                            {q_.batch, keeps_all ? q_.length : 0, v_.count, k_.size, v_.size}};
    Tensor outputs[3];
    Tensor floats[3];
    for (int i = 0; i < 3; ++i) {
      ASSIGN_OR_RETURN(
          outputs[i],
          c.Output(i, c.input(i > 0 && c.input(kPast) ? kPast : kQuery).dtype(), shapes[i]));
      ASSIGN_OR_RETURN(floats[i],
                       outputs[i].dtype() == kFloat ? outputs[i] : Temporary(kFloat, shapes[i]));
    }
    const Heads y = Heads::OfColumns(floats[0], 0, out_heads, v_.size);
    const int64_t group = out_heads / v_.count;
    c.pool().ParallelFor(
        q_.batch * v_.count, (q_.length + 1) * area, [&](int64_t begin, int64_t end) {
          const Scratch<float> update(v_.size);
          for (int64_t i = begin; i < end; ++i) {
            const int64_t b = i / v_.count;
            const int64_t head = i % v_.count;
            float* state = floats[1].mutable_data<float>() + i * area;
            std::fill_n(state, area, 0);
            if (inputs_[kPast]) std::copy_n(inputs_[kPast].data<float>() + i * area, area, state);
            for (int64_t t = 0; t < q_.length; ++t) {
              Step(b, head, t, state, update.data());
              for (int64_t out = head * group; out < (head + 1) * group; ++out)
                Recall(q_.at(b, out / (out_heads / q_.count), t), state, scale_, y.at(b, out, t));
              if (keeps_all)
                std::copy_n(state, area,
                            floats[2].mutable_data<float>() +
                                ((b * q_.length + t) * v_.count + head) * area);
            }
          }
        });
    for (int i = 0; i < 3; ++i) {
      if (outputs[i].dtype() != kFloat) RETURN_IF_ERROR(ConvertInto(floats[i], outputs[i]));
    }
    return OkStatus();
  }

  // out = scale * key * state
  void Recall(const float* key, const float* state, float scale, float* out) const {
    std::fill_n(out, v_.size, 0);
    for (int64_t i = 0; i < k_.size; ++i, state += v_.size)
      std::transform(out, out + v_.size, state, out,
                     [weight = key[i]](float sum, float x) { return sum + weight * x; });
    for (int64_t j = 0; j < v_.size; ++j) out[j] *= scale;
  }

  // Lets the state decay, and adds the token's value, or a share of what the state lacks of it.
  void Step(int64_t b, int64_t head, int64_t t, float* state, float* update) const {
    const int64_t run = k_.size * v_.size / std::max<int64_t>(decay_.size, 1);
    for (int64_t i = 0; i < decay_.size; ++i) {
      const float factor = std::exp(decay_.at(b, head, t)[i]);
      for (float& x : absl::MakeSpan(state + i * run, run)) x *= factor;
    }
    const float* key = k_.at(b, head / (v_.count / k_.count), t);
    const float* value = v_.at(b, head, t);
    if (rate_.size > 0) {
      Recall(key, state, 1, update);
      const float rate = *rate_.at(b, head % rate_.count, t);
      for (int64_t j = 0; j < v_.size; ++j) update[j] = rate * (value[j] - update[j]);
      value = update;
    }
    for (int64_t i = 0; i < k_.size; ++i, state += v_.size)
      std::transform(state, state + v_.size, value, state,
                     [weight = key[i]](float x, float u) { return x + weight * u; });
  }

  Tensor inputs_[kNumInputs];  // in float
  Heads q_;
  Heads k_;
  Heads v_;
  Heads decay_;
  Heads rate_;
  float scale_ = 0;
};

constexpr Kernel kKernels[] = {
    Kernel{"CausalConvWithState com.microsoft.CausalConvWithState", 1, CausalConvWithState}
        .Checking(CheckCausalConv),
    Kernel{"LinearAttention com.microsoft.LinearAttention", 1, LinearAttention::Run, Kernel::kRaw}
        .Checking(LinearAttention::Check),
};

}  // namespace

absl::Span<const Kernel> LinearAttentionKernels() { return kKernels; }

}  // namespace tenon::core
