// com.microsoft's Attention, QAttention and MultiHeadAttention, which share their masks and their
// cache.
#include "kernels/product/attention.h"

#include <limits>

#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/math/quantization.h"
#include "kernels/product/packed_weights.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// Which keys are padding: each entry's end, then perhaps its start, or else a flag for each key.
// A list of 3 * batch + 2 begins with the ends, and the rest of it serves only GPU kernels.
// Flags of rank 4 are a square for each entry, with a row for each position.
class PaddingMask {
 public:
  static StatusOr<PaddingMask> Of(const KernelContext& c, int i, const Heads& q, int64_t keys) {
    PaddingMask mask;
    const Shape& shape = c.input(i).shape();
    // One flag for all keys shifts all scores alike, which the softmax undoes.
    if (!c.input(i) || shape == Shape{q.batch, 1} || shape == Shape{1, 1}) return mask;
    RETURN_IF_ERROR(CheckType(c, i, "mask", DType::kInt32));
    const bool is_square = shape.size() == 4 && shape == Shape{q.batch, 1, shape[2], shape[2]} &&
                           shape[2] >= keys && keys >= q.length;
    if (!is_square && shape != Shape{q.batch} && shape != Shape{2 * q.batch} &&
        shape != Shape{3 * q.batch + 2} && shape != Shape{q.batch, keys} &&
        shape != Shape{q.batch, q.length, keys}) {
      return Invalid("a mask of ", ToString(shape), " does not fit ", q.batch, " sequences of ",
                     q.length, " queries and ", keys, " keys");
    }
    mask.mask_ = c.input(i);
    mask.batch_ = q.batch;
    mask.first_row_ = is_square ? keys - q.length : 0;
    mask.penalty_ = c.op().Float("mask_filter_value", -10000);
    return mask;
  }

  void Apply(const Scores& scores) const {
    if (!mask_) return;
    const auto* data = mask_.data<int32_t>();
    const int64_t keys = std::ssize(scores.values);
    if (mask_.rank() == 1) {
      const int64_t start = mask_.size() == 2 * batch_ ? data[batch_ + scores.b] : 0;
      const int64_t first = std::clamp<int64_t>(start, 0, keys);
      for (float& score : scores.values.first(first)) score += penalty_;
      for (float& score : scores.values.subspan(std::clamp<int64_t>(data[scores.b], first, keys)))
        score += penalty_;
      return;
    }
    data += (mask_.rank() == 2 ? scores.b : scores.b * mask_.dim(-2) + first_row_ + scores.token) *
            mask_.dim(-1);
    float* __restrict values = scores.values.data();
    const float penalty = penalty_;
    for (int64_t j = 0; j < keys; ++j) values[j] += data[j] > 0 ? 0 : penalty;
  }

 private:
  Tensor mask_;
  int64_t batch_ = 0;
  int64_t first_row_ = 0;
  float penalty_ = 0;
};

// Where an operator has these inputs.
struct Inputs {
  int mask;
  int past;
  int score_bias;
};

Inputs InputsOf(const Op& op) {
  if (op.type() == "QAttention") return {5, 8, INT32_MAX};
  return op.type() == "Attention" ? Inputs{3, 4, 5} : Inputs{4, 6, 5};
}

// Makes output 0, and MultiHeadAttention's output 3. The first `past` keys come before the first
// query.
Status AttendMasked(KernelContext& c, const Heads& q, const Heads& k, const Heads& v,
                    int64_t past) {
  ASSIGN_OR_RETURN(const PaddingMask mask, PaddingMask::Of(c, InputsOf(c.op()).mask, q, k.length));
  ASSIGN_OR_RETURN(const ScoreBias bias,
                   ScoreBias::Of(c, InputsOf(c.op()).score_bias, q, k.length));
  const bool causal = c.op().Int("unidirectional", 0) == 1;
  ASSIGN_OR_RETURN(const Tensor y, c.Output(0, kFloat, {q.batch, q.length, q.count * v.size}));
  Tensor qk;
  if (c.num_outputs() > 3) {
    ASSIGN_OR_RETURN(qk, c.Output(3, kFloat, {q.batch, q.count, q.length, k.length}));
  }
  const auto weigh = [&](const Scores& scores) {
    mask.Apply(scores);
    bias.Apply(scores);
    // As in onnxruntime, the last query sees every key, even where there are more keys than
    // queries.
    for (int64_t j = past + scores.token + 1; causal && scores.token + 1 < q.length && j < k.length;
         ++j)
      scores.values[j] = std::numeric_limits<float>::lowest();
    if (qk) scores.CopyTo(Heads::Of(qk));
    return SoftmaxButForFactor(scores.values);
  };
  const auto all_keys = [&](int64_t /*b*/, int64_t /*token*/) { return k.length; };
  return Attend(q, k, v, {ScaleOrDefault(c.op(), q), all_keys, weigh},
                Heads::OfColumns(y, 0, q.count, v.size), c.pool());
}

StatusOr<int64_t> HeadSize(const Op& op, int64_t hidden) {
  const int64_t heads = op.Int("num_heads", 0);
  if (heads > 0 && hidden > 0 && hidden % heads == 0) return hidden / heads;
  return Invalid("a hidden size of ", hidden, " does not split into ", heads, " heads");
}

// input * weights + bias
StatusOr<Tensor> Project(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  RETURN_IF_ERROR(CheckInput(c, 0, "input", kFloat, Shape(3, kAnySize)));
  RETURN_IF_ERROR(CheckInput(c, 1, "weights", kFloat, {x.dim(2), kAnySize}));
  RETURN_IF_ERROR(CheckOptionalInput(c, 2, "bias", kFloat, {w.dim(1)}));
  ASSIGN_OR_RETURN(Tensor y, Temporary(kFloat, {x.dim(0), x.dim(1), w.dim(1)}));
  MultiplyRows(
      {x},
      PackedMatrix(c, {w}, WeightLayout::OfMatrix(w.dim(0), w.dim(1), false), x.dim(0) * x.dim(1)),
      {.y = y.mutable_data(), .stride = w.dim(1), .bias = c.input(2).data<float>()}, c.pool());
  return y;
}

// The same for QAttention, whose input and weights are 8-bit integers.
StatusOr<Tensor> ProjectIntegers(KernelContext& c) {
  ASSIGN_OR_RETURN(const Tensor x, QuantizedInput(c, 0));
  ASSIGN_OR_RETURN(const Tensor w, QuantizedInput(c, 1));
  RETURN_IF_ERROR(CheckInput(c, 0, "input", x.dtype(), Shape(3, kAnySize)));
  RETURN_IF_ERROR(CheckInput(c, 1, "weight", w.dtype(), {x.dim(2), kAnySize}));
  const int64_t columns = w.dim(1);
  RETURN_IF_ERROR(CheckInput(c, 2, "bias", kFloat, {columns}));
  ASSIGN_OR_RETURN(const Tensor x_scale, RealInput(c, 3));
  ASSIGN_OR_RETURN(const Tensor w_scale, RealInput(c, 4));
  if (x_scale.size() != 1 || (w_scale.size() != 1 && w_scale.size() != columns))
    return Invalid("its input must have one scale, and its weight one or ", columns);
  const MatMulOperand a{x, c.input(6)};
  const MatMulOperand b{w, c.input(7)};
  RETURN_IF_ERROR(a.CheckZero(1));
  RETURN_IF_ERROR(b.CheckZero(columns));
  const Scratch<float> scales(columns);
  for (int64_t j = 0; j < columns; ++j)
    scales[j] = *x_scale.data<float>() * w_scale.data<float>()[j % w_scale.size()];
  ASSIGN_OR_RETURN(Tensor y, Temporary(kFloat, {x.dim(0), x.dim(1), columns}));
  if (y.size() == 0) return y;
  MultiplyRows(
      a, PackedMatrix(c, b, WeightLayout::OfMatrix(w.dim(0), columns, false), x.dim(0) * x.dim(1)),
      {.y = y.mutable_data(),
       .stride = columns,
       .column_scales = scales.data(),
       .bias = c.input(2).data<float>()},
      c.pool());
  return y;
}

// The keys or the values of a cache [2, batch, heads, length, size].
Heads Half(const Tensor& cache, int half) {
  if (!cache) return {};
  return Heads::Of(Tensor(kFloat, Shape(cache.shape().begin() + 1, cache.shape().end()),
                          cache.data<float>() + half * cache.size() / 2, nullptr));
}

// onnxruntime has what is refused here only for GPUs.
Status CheckAttention(KernelContext& c) {
  const Op& op = c.op();
  RETURN_IF_ERROR(RefuseDoubles(c));
  if (op.Int("do_rotary", 0) == 1) return Unsupported("do_rotary is not supported");
  if (op.Flag("past_present_share_buffer") && c.input(InputsOf(op).past))
    return Unsupported("past_present_share_buffer is not supported");
  return CheckArity(c, op.type() == "QAttention" ? 9 : 7, 2);
}

Status Attention(KernelContext& c) {
  const Op& op = c.op();
  RETURN_IF_ERROR(CheckAttention(c));
  ASSIGN_OR_RETURN(const Tensor qkv, op.type() == "QAttention" ? ProjectIntegers(c) : Project(c));
  const Ints sizes = op.IntList("qkv_hidden_sizes", Ints(3, qkv.dim(2) / 3));
  if (sizes.size() != 3 || sizes[0] != sizes[1] || sizes[0] > qkv.dim(2) ||
      2 * sizes[0] + sizes[2] != qkv.dim(2)) {
    return Invalid("the ", qkv.dim(2), " columns of weights do not split into ", ToString(sizes));
  }
  ASSIGN_OR_RETURN(const int64_t size, HeadSize(op, sizes[0]));
  ASSIGN_OR_RETURN(const int64_t value_size, HeadSize(op, sizes[2]));
  const int64_t heads = op.Int("num_heads", 0);
  const Heads q = Heads::OfColumns(qkv, 0, heads, size);
  const Heads k = Heads::OfColumns(qkv, sizes[0], heads, size);
  const Heads v = Heads::OfColumns(qkv, 2 * sizes[0], heads, value_size);
  const Tensor& past = c.input(InputsOf(op).past);
  if (!past && c.num_outputs() < 2) return AttendMasked(c, q, k, v, 0);

  if (size != value_size) return Invalid("a cache needs keys and values of one size");
  RETURN_IF_ERROR(CheckOptionalInput(c, InputsOf(op).past, "past", kFloat,
                                     {2, q.batch, heads, kAnySize, size}));
  const int64_t before = past ? past.dim(3) : 0;
  ASSIGN_OR_RETURN(const Tensor present,
                   c.Output(1, kFloat, {2, q.batch, heads, before + q.length, size}));
  Cache{Half(past, 0), k, Half(present, 0)}.Append();
  Cache{Half(past, 1), v, Half(present, 1)}.Append();
  return AttendMasked(c, q, Half(present, 0), Half(present, 1), before);
}

// MultiHeadAttention's query, key or value, plus its part of the bias. `holder` keeps the sum.
StatusOr<Heads> Operand(KernelContext& c, int i, std::string_view name, Tensor& holder) {
  const Tensor& x = c.input(i);
  // The query may hold all three, or the key the last two, as [batch, length, heads, parts, size].
  if (const int first = c.input(0).rank() == 5 ? 0 : 1; c.input(first).rank() == 5 && i >= first) {
    const Tensor& all = c.input(first);
    RETURN_IF_ERROR(
        CheckInput(c, first, name, kFloat,
                   {kAnySize, kAnySize, c.op().Int("num_heads", 0), 3 - first, kAnySize}));
    if (c.input(3)) return Invalid("packed inputs cannot have a bias");
    Heads heads =
        Heads::Of(all.Reshaped({all.dim(0), all.dim(1), all.dim(2), all.dim(3) * all.dim(4)}))
            .Swapped();
    heads.size = all.dim(4);
    if (all.size() > 0) heads.data += (i - first) * heads.size;
    return heads;
  }
  // Keys and values that are split into heads have had their bias added.
  if (i > 0 && x.rank() == 4) {
    RETURN_IF_ERROR(
        CheckInput(c, i, name, kFloat, {kAnySize, c.op().Int("num_heads", 0), kAnySize, kAnySize}));
    return Heads::Of(x);
  }
  RETURN_IF_ERROR(CheckInput(c, i, name, kFloat, Shape(3, kAnySize)));
  ASSIGN_OR_RETURN(const int64_t size, HeadSize(c.op(), x.dim(2)));
  holder = x;
  if (const Tensor& bias = c.input(3)) {
    const int64_t first = i * c.input(0).dim(2);
    RETURN_IF_ERROR(CheckInput(c, 3, "bias", kFloat, {i == 2 ? first + x.dim(2) : kAnySize}));
    if (bias.size() < first + x.dim(2)) return Invalid("bias is too short for ", name);
    ASSIGN_OR_RETURN(holder, x.Clone());
    for (int64_t at = 0; at < x.size(); at += x.dim(2)) {
      float* row = holder.mutable_data<float>() + at;
      std::transform(row, row + x.dim(2), bias.data<float>() + first, row, std::plus<>());
    }
  }
  return Heads::OfColumns(holder, 0, x.dim(2) / size, size);
}

enum BufferInput : uint8_t { kPastLength = 8, kIndirection };

// In a beam search, `indirection` says for each beam which beam of its batch entry holds each
// token.
StatusOr<Heads> FollowBeams(const KernelContext& c, const Heads& cache, int64_t capacity,
                            Tensor& holder) {
  RETURN_IF_ERROR(CheckInput(c, kIndirection, "cache_indirection", DType::kInt32,
                             {kAnySize, kAnySize, capacity}));
  const Tensor& indirection = c.input(kIndirection);
  const int64_t beams = indirection.dim(1);
  if (indirection.dim(0) * beams != cache.batch)
    return Invalid("cache_indirection does not have ", cache.batch, " beams in all");
  ASSIGN_OR_RETURN(holder, Temporary(kFloat, cache.shape()));
  const Heads gathered = Heads::Of(holder);
  for (int64_t b = 0; b < cache.batch; ++b) {
    for (int64_t t = 0; t < cache.length; ++t) {
      const int64_t beam =
          t + 1 < cache.length ? indirection.data<int32_t>()[b * capacity + t] : b % beams;
      if (beam < 0 || beam >= beams)
        return Invalid("cache_indirection has ", beam, " for ", beams, " beams");
      for (int64_t head = 0; head < cache.count; ++head)
        std::copy_n(cache.at(b - b % beams + beam, head, t), cache.size, gathered.at(b, head, t));
    }
  }
  return gathered;
}

// For a cache of fixed length, whose first past_sequence_length tokens are in use.
StatusOr<Heads> FillBuffer(KernelContext& c, int i, const Heads& fresh, Tensor& holder) {
  const Tensor& past = c.input(i);
  const Ints used = c.input(kPastLength).ToInts();
  if (used.size() != 1 || used[0] < 0 || used[0] > past.dim(2) - fresh.length)
    return Invalid("past_sequence_length leaves no room for ", fresh.length,
                   " tokens in a cache of ", past.dim(2));
  ASSIGN_OR_RETURN(holder, c.Output(i - 5, kFloat, past.shape()));
  if (past.data() != holder.data())
    std::copy_n(past.data<float>(), past.size(), holder.mutable_data<float>());
  Heads all = Heads::Of(holder);
  for (int64_t i = 0; i < all.batch * all.count; ++i)
    CopyTokens(fresh, i / all.count, i % all.count, fresh.length, all, used[0]);
  all.length = used[0] + fresh.length;
  // As in onnxruntime, only a single new token follows the beams.
  if (!c.input(kIndirection) || fresh.length != 1) return all;
  const Tensor present = holder;
  return FollowBeams(c, all, past.dim(2), holder);
}

// The keys or values of the cache in input `i`, then the fresh ones. They are output `i` - 5.
StatusOr<Heads> Cached(KernelContext& c, int i, std::string_view name, const Heads& fresh,
                       Tensor& holder) {
  const int output = i - 5;
  if (!c.input(i) && c.num_outputs() <= output) return fresh;
  RETURN_IF_ERROR(
      CheckOptionalInput(c, i, name, kFloat, {fresh.batch, fresh.count, kAnySize, fresh.size}));
  if (c.input(i) && c.input(kPastLength)) return FillBuffer(c, i, fresh, holder);
  const Heads past = c.input(i) ? Heads::Of(c.input(i)) : Heads();
  ASSIGN_OR_RETURN(
      holder,
      c.Output(output, kFloat, {fresh.batch, fresh.count, past.length + fresh.length, fresh.size}));
  Cache{past, fresh, Heads::Of(holder)}.Append();
  return Heads::Of(holder);
}

Status MultiHeadAttention(KernelContext& c) {
  RETURN_IF_ERROR((CheckFloatKernel<10, 4>(c)));
  Tensor holders[5];
  ASSIGN_OR_RETURN(const Heads q, Operand(c, 0, "query", holders[0]));
  ASSIGN_OR_RETURN(const Heads k, Operand(c, 1, "key", holders[1]));
  ASSIGN_OR_RETURN(const Heads v, Operand(c, 2, "value", holders[2]));
  ASSIGN_OR_RETURN(const Heads keys, Cached(c, 6, "past_key", k, holders[3]));
  ASSIGN_OR_RETURN(const Heads values, Cached(c, 7, "past_value", v, holders[4]));
  return AttendMasked(c, q, keys, values, keys.length - k.length);
}

constexpr Kernel kKernels[] = {
    {"com.microsoft.Attention", 1, Attention, Kernel::kComputes, PrepareMatrix<1>, CheckAttention},
    Kernel{"com.microsoft.MultiHeadAttention", 1, MultiHeadAttention}
        .Checking(CheckFloatKernel<10, 4>)
        .Reusing(1, 6, 2),
    {"com.microsoft.QAttention", 1, Attention, Kernel::kComputes, PrepareMatrix<1, 7>,
     CheckAttention},
};

}  // namespace

absl::Span<const Kernel> MicrosoftAttentionKernels() { return kKernels; }

}  // namespace tenon::core
