// com.microsoft's RotaryEmbedding, and GroupQueryAttention, which may apply one.
#include <cmath>
#include <limits>

#include "kernels/attention.h"
#include "kernels/input_checks.h"
#include "kernels/kernel.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// The tables are inputs `first` and `first` + 1.
StatusOr<Rotation> ReadRotation(const KernelContext& c, int first, std::string_view interleaved) {
  RETURN_IF_ERROR(CheckInput(c, first, "cos_cache", kFloat, {kAnySize, kAnySize}));
  RETURN_IF_ERROR(CheckInput(c, first + 1, "sin_cache", kFloat, c.input(first).shape()));
  return Rotation{c.input(first), c.input(first + 1), c.op().Flag(interleaved)};
}

// For each batch entry, `length` positions that count up from its start.
Ints Consecutive(const Ints& starts, int64_t length) {
  Ints positions;
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < length; ++i) positions.push_back(start + i);
  }
  return positions;
}

// Input `i` has each token's position, or just that of the first.
StatusOr<Ints> ReadPositions(const KernelContext& c, int i, const Heads& x) {
  const Tensor& ids = c.input(i);
  RETURN_IF_ERROR(CheckType(c, i, "position_ids", DType::kInt64));
  if (ids.size() == 1 && ids.rank() < 2)
    return Consecutive(Ints(x.batch, ids.ToInts()[0]), x.length);
  RETURN_IF_ERROR(CheckInput(c, i, "position_ids", DType::kInt64, {x.batch, x.length}));
  return ids.ToInts();
}

Status RotaryEmbedding(KernelContext& c) {
  const Op& op = c.op();
  RETURN_IF_ERROR(RefuseOthers(
      c, 4, 1,
      {"interleaved", "is_packed_batching", "num_heads", "rotary_embedding_dim", "scale"}));
  if (op.Flag("is_packed_batching")) return Unsupported("is_packed_batching is not supported");
  if (op.Float("scale", 1) != 1) return Unsupported("a scale is not supported");
  const Tensor& x = c.input(0);
  RETURN_IF_ERROR(CheckInput(c, 0, "input", kFloat, Shape(x.rank() == 4 ? 4 : 3, kAnySize)));
  ASSIGN_OR_RETURN(const Rotation rotation, ReadRotation(c, 2, "interleaved"));
  const int64_t turned = 2 * rotation.cos.dim(1);
  const int64_t listed = op.Int("rotary_embedding_dim", 0);
  const int64_t count = op.Int("num_heads", 0);
  const int64_t size = x.rank() == 4 ? x.dim(3) : count > 0 ? x.dim(2) / count : turned;
  if (size < 1 || x.dim(-1) % size != 0 || turned != (listed > 0 ? listed : size))
    return Invalid("cos_cache, ", ToString(rotation.cos), ", does not fit the heads of ",
                   ToString(x));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, x.shape()));
  if (y.size() == 0) return OkStatus();
  std::copy_n(x.data<float>(), x.size(), y.mutable_data<float>());
  const Heads heads = y.rank() == 4 ? Heads::Of(y) : Heads::OfColumns(y, 0, y.dim(2) / size, size);
  ASSIGN_OR_RETURN(const Ints positions, ReadPositions(c, 1, heads));
  return rotation.Apply(heads, positions);
}

class GroupQuery {
 public:
  explicit GroupQuery(KernelContext& c) : c_(c), op_(c.op()) {}

  Status Run() {
    RETURN_IF_ERROR(RefuseOptions());
    RETURN_IF_ERROR(SplitHeads());
    RETURN_IF_ERROR(ReadLengths());
    if (op_.Flag("do_rotary")) RETURN_IF_ERROR(Rotate());
    ASSIGN_OR_RETURN(const Tensor keys, Present(1, c_.input(kPastKey), k_));
    ASSIGN_OR_RETURN(const Tensor values, Present(2, c_.input(kPastValue), v_));
    ASSIGN_OR_RETURN(const ScoreBias bias, ScoreBias::Of(c_, kBias, q_, total_));
    ASSIGN_OR_RETURN(const Tensor y,
                     c_.Output(0, kFloat, {q_.batch, q_.length, q_.count * q_.size}));
    const float cap = op_.Float("softcap", 0);
    const int64_t window = op_.Int("local_window_size", -1);
    const auto adjust = [&](const Scores& scores) {
      const int64_t count = std::ssize(scores.values);
      const int64_t end = std::min(starts_[scores.b] + scores.token + 1, count);
      for (int64_t j = 0; cap > 0 && j < end; ++j)
        scores.values[j] = cap * std::tanh(scores.values[j] / cap);
      bias.Apply(scores);
      for (int64_t j = 0; j < count; ++j) {
        if (j >= end || (window > 0 && j < end - window))
          scores.values[j] = std::numeric_limits<float>::lowest();
      }
    };
    return Attend(q_, Heads::Of(keys), Heads::Of(values), op_.Float("scale", 0), ends_, adjust,
                  Heads::OfColumns(y, 0, q_.count, q_.size), c_.pool());
  }

 private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLast,
    kTotal,
    kCos,
    kSin,
    kPositions,
    kBias
  };

  Status RefuseOptions() const {
    if (op_.Int("smooth_softmax", 0) == 1) return Unsupported("smooth_softmax is not supported");
    if (op_.Flag("qk_output")) return Unsupported("qk_output is not supported");
    if (op_.Int("local_window_size", -1) == 0) return Invalid("local_window_size is 0");
    if (op_.String("k_quant_type", "NONE") != "NONE" ||
        op_.String("v_quant_type", "NONE") != "NONE")
      return Unsupported("a quantized cache is not supported");
    return RefuseOthers(c_, kBias + 1, 3,
                        {"do_rotary", "k_quant_type", "kv_cache_bit_width", "kv_num_heads",
                         "local_window_size", "num_heads", "qk_output", "rotary_interleaved",
                         "scale", "smooth_softmax", "softcap", "v_quant_type"});
  }

  // Queries and keys are copied, since a rotation changes them.
  Status SplitHeads() {
    RETURN_IF_ERROR(CheckInput(c_, kQuery, "query", kFloat, Shape(3, kAnySize)));
    ASSIGN_OR_RETURN(query_, c_.input(kQuery).Clone());
    const int64_t hidden = query_.dim(2);
    const int64_t heads = op_.Int("num_heads", 0);
    const int64_t shared = op_.Int("kv_num_heads", 0);
    const bool packed = !c_.input(kKey) && !c_.input(kValue);
    const int64_t all = packed ? heads + 2 * shared : heads;
    if (shared < 1 || shared > heads || heads > hidden || hidden % all != 0)
      return Invalid("a hidden size of ", hidden, " does not fit num_heads and kv_num_heads");
    const int64_t size = hidden / all;
    q_ = Heads::OfColumns(query_, 0, heads, size);
    if (packed) {
      k_ = Heads::OfColumns(query_, heads * size, shared, size);
      v_ = Heads::OfColumns(query_, (heads + shared) * size, shared, size);
      return OkStatus();
    }
    RETURN_IF_ERROR(CheckInput(c_, kKey, "key", kFloat, {q_.batch, q_.length, shared * size}));
    RETURN_IF_ERROR(CheckInput(c_, kValue, "value", kFloat, c_.input(kKey).shape()));
    ASSIGN_OR_RETURN(key_, c_.input(kKey).Clone());
    k_ = Heads::OfColumns(key_, 0, shared, size);
    v_ = Heads::OfColumns(c_.input(kValue), 0, shared, size);
    return OkStatus();
  }

  Status ReadLengths() {
    const Tensor& past = c_.input(kPastKey);
    if (past || c_.input(kPastValue)) {
      RETURN_IF_ERROR(
          CheckInput(c_, kPastKey, "past_key", kFloat, {k_.batch, k_.count, kAnySize, k_.size}));
      RETURN_IF_ERROR(CheckInput(c_, kPastValue, "past_value", kFloat, past.shape()));
    }
    RETURN_IF_ERROR(CheckType(c_, kLast, "seqlens_k", DType::kInt32));
    RETURN_IF_ERROR(CheckType(c_, kTotal, "total_sequence_length", DType::kInt32));
    if (c_.input(kLast).size() != q_.batch || c_.input(kTotal).size() != 1)
      return Invalid("seqlens_k must have ", q_.batch, " elements, and total_sequence_length 1");
    const int64_t stored = past ? past.dim(2) : 0;
    total_ = c_.input(kTotal).ToInts()[0];
    capacity_ = std::max(stored, total_);
    for (const int64_t last : c_.input(kLast).ToInts()) {
      // A first prompt starts at 0, and may end in padding.
      const int64_t start = total_ == q_.length ? 0 : last + 1 - q_.length;
      if (last < 0 || last >= total_ || start < 0 || start > stored) {
        return Invalid("seqlens_k has ", last, ", which does not fit ", stored, " past and ",
                       q_.length, " new tokens, with a total of ", total_);
      }
      starts_.push_back(start);
      ends_.push_back(last + 1);
    }
    return OkStatus();
  }

  Status Rotate() const {
    ASSIGN_OR_RETURN(const Rotation rotation, ReadRotation(c_, kCos, "rotary_interleaved"));
    ASSIGN_OR_RETURN(const Ints positions, c_.input(kPositions) ? ReadPositions(c_, kPositions, q_)
                                                                : Consecutive(starts_, q_.length));
    RETURN_IF_ERROR(rotation.Apply(q_, positions));
    return rotation.Apply(k_, positions);
  }

  // What is in use of the past, then the new tokens, then zeros.
  StatusOr<Tensor> Present(int output, const Tensor& past, const Heads& fresh) const {
    ASSIGN_OR_RETURN(Tensor present,
                     c_.Output(output, kFloat, {fresh.batch, fresh.count, capacity_, fresh.size}));
    std::fill_n(present.mutable_data<float>(), present.size(), 0);
    for (int64_t b = 0; b < fresh.batch; ++b) {
      if (past) CopyTokens(Heads::Of(past), b, starts_[b], Heads::Of(present), 0);
      CopyTokens(fresh, b, fresh.length, Heads::Of(present), starts_[b]);
    }
    return present;
  }

  KernelContext& c_;
  const Op& op_;
  Tensor query_;
  Tensor key_;
  Heads q_;
  Heads k_;
  Heads v_;
  int64_t total_ = 0;     // the length of the longest sequence
  int64_t capacity_ = 0;  // of the cache
  Ints starts_;           // for each batch entry, where its new tokens go
  Ints ends_;
};

Status GroupQueryAttention(KernelContext& c) { return GroupQuery(c).Run(); }

constexpr Kernel kKernels[] = {
    {"com.microsoft.GroupQueryAttention", 1, GroupQueryAttention},
    {"com.microsoft.RotaryEmbedding", 1, RotaryEmbedding},
};

}  // namespace

absl::Span<const Kernel> RotaryAttentionKernels() { return kKernels; }

}  // namespace tenon::core
