// GroupQueryAttention: attention with a cache, a rotation, and heads that share keys and values.
#include <limits>

#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/product/cache_format.h"
#include "kernels/simd/math.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// The softmax of the scores and one more, `sink`, whose weight goes to no value.
void SoftmaxWithSink(absl::Span<float> scores, float sink) {
  const Scratch<float> all(std::ssize(scores) + 1, sink);
  std::ranges::copy(scores, all.data());
  Softmax(all.span());
  std::copy_n(all.data(), scores.size(), scores.data());
}

class GroupQuery {
 public:
  explicit GroupQuery(KernelContext& c)
      : c_(c),
        op_(c.op()),
        causal_(op_.Flag("causal", true)),
        evicts_(op_.Int("sliding_window_cache", 0) == 1),
        smooth_(op_.Int("smooth_softmax", 0) == 1 || c.input(kSink)),
        window_(op_.Int("local_window_size", -1)),
        qk_output_(op_.Int("qk_output", 0)),
        cap_(op_.Float("softcap", 0)) {}

  Status CheckOptions() const {
    RETURN_IF_ERROR(RefuseDoubles(c_));
    constexpr std::string_view kKinds[] = {"NONE", "PER_TENSOR", "PER_CHANNEL"};
    ASSIGN_OR_RETURN(const int of_keys, Choice(op_, "k_quant_type", "NONE", kKinds));
    ASSIGN_OR_RETURN(const int of_values, Choice(op_, "v_quant_type", "NONE", kKinds));
    if (of_keys != of_values) return Invalid("k_quant_type and v_quant_type must be the same");
    if (of_keys != 0 && (!c_.input(kPastKey) || !IsInteger(c_.input(kPastKey).dtype())))
      return Unsupported("a quantized cache needs a past of integers");
    if (!causal_ && window_ >= 0) return Invalid("local_window_size needs causal = 1");
    if (c_.num_outputs() > 3 && qk_output_ != kBeforeSoftmax && qk_output_ != kAfterSoftmax)
      return Invalid("its output 'output_qk' needs a qk_output of 1 or 2");
    if (evicts_ && c_.num_outputs() > 3)
      return Unsupported("qk_output is not supported with sliding_window_cache");
    return CheckArity(c_, kQueryLengths + 1, 4);
  }

  Status Run() {
    RETURN_IF_ERROR(CheckOptions());
    RETURN_IF_ERROR(SplitHeads());
    if (op_.String("k_quant_type", "NONE") != "NONE") {
      ASSIGN_OR_RETURN(key_format_, CacheFormat::Of(c_, kKeyScale, k_));
      ASSIGN_OR_RETURN(value_format_, CacheFormat::Of(c_, kValueScale, v_));
    }
    RETURN_IF_ERROR(ReadLengths());
    RETURN_IF_ERROR(Normalize(kQueryNorm, "q", q_));
    RETURN_IF_ERROR(Normalize(kKeyNorm, "k", k_));
    if (op_.Int("do_rotary", 0) == 1) RETURN_IF_ERROR(Rotate());
    ASSIGN_OR_RETURN(const Update keys, UpdateCache(1, c_.input(kPastKey), k_, key_format_));
    ASSIGN_OR_RETURN(const Update values, UpdateCache(2, c_.input(kPastValue), v_, value_format_));
    ASSIGN_OR_RETURN(bias_, ScoreBias::Of(c_, kBias, q_, total_));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kSink, "head_sink", kFloat, {q_.count}));
    ASSIGN_OR_RETURN(const Tensor y,
                     c_.Output(0, kFloat, {q_.batch, q_.length, q_.count * q_.size}));
    if (c_.num_outputs() > 3) {
      ASSIGN_OR_RETURN(Tensor qk, c_.Output(3, kFloat, {q_.batch, q_.count, q_.length, total_}));
      std::fill_n(qk.mutable_data<float>(), qk.size(), 0);
      qk_ = Heads::Of(qk);
    }
    const auto keys_seen = [&](int64_t b, int64_t token) {
      return EndOfSight(entries_[b], token) - entries_[b].evicted;
    };
    const auto weigh = [&](const Scores& scores) { return Weigh(scores); };
    const auto fill = [&](int64_t b, int64_t head) {
      for (const Update* update : {&keys, &values}) {
        if (!update->is_done) AppendHead(update->cache, b, head);
      }
    };
    return Attend(q_, keys.cache.present, values.cache.present, fill,
                  {ScaleOrDefault(op_, q_), keys_seen, weigh},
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
    kBias,
    kSink,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryLengths
  };
  enum QkOutput : uint8_t { kNoQk, kBeforeSoftmax, kAfterSoftmax };

  // The positions of one batch entry, which count from the start of its sequence.
  struct Entry {
    int64_t start;    // of the first query
    int64_t end;      // past the last key
    int64_t evicted;  // of the first row of the past
    int64_t kept;     // how many rows of the past are in use
    int64_t added;    // how many new keys follow them
  };

  // Of the keys or the values. The cache's present is all that the queries may read: what is in use
  // of the past, then the new tokens, then zeros. It is the output, unless tokens are evicted or
  // quantized.
  struct Update {
    Cache cache;
    Tensor holder;
    bool is_done;  // otherwise each head is yet to be appended
  };

  // The inputs are copied, since rotating and quantizing change them.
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
    // A layer that shares another's cache brings no keys of its own.
    const bool shares =
        c_.input(kPastKey) && c_.input(kKey).rank() == 3 && c_.input(kKey).dim(1) == 0;
    RETURN_IF_ERROR(
        CheckInput(c_, kKey, "key", kFloat, {q_.batch, shares ? 0 : q_.length, shared * size}));
    RETURN_IF_ERROR(CheckInput(c_, kValue, "value", kFloat, c_.input(kKey).shape()));
    ASSIGN_OR_RETURN(key_, c_.input(kKey).Clone());
    k_ = Heads::OfColumns(key_, 0, shared, size);
    ASSIGN_OR_RETURN(value_, c_.input(kValue).Clone());
    v_ = Heads::OfColumns(value_, 0, shared, size);
    return OkStatus();
  }

  Status ReadLengths() {
    const Tensor& past = c_.input(kPastKey);
    if (past || c_.input(kPastValue)) {
      RETURN_IF_ERROR(CheckInput(c_, kPastKey, "past_key", key_format_.dtype(),
                                 {k_.batch, k_.count, kAnySize, key_format_.StoredSize(k_.size)}));
      RETURN_IF_ERROR(CheckInput(c_, kPastValue, "past_value", past.dtype(), past.shape()));
    }
    RETURN_IF_ERROR(CheckType(c_, kLast, "seqlens_k", DType::kInt32));
    RETURN_IF_ERROR(CheckType(c_, kTotal, "total_sequence_length", DType::kInt32));
    if (c_.input(kLast).size() != q_.batch || c_.input(kTotal).size() != 1)
      return Invalid("seqlens_k must have ", q_.batch, " elements, and total_sequence_length 1");
    RETURN_IF_ERROR(
        CheckOptionalInput(c_, kQueryLengths, "query_seqlens", DType::kInt32, {q_.batch}));
    stored_ = past ? past.dim(2) : 0;
    total_ = c_.input(kTotal).ToInts()[0];
    capacity_ = evicts_ ? stored_ : std::max(stored_, total_);
    if (evicts_ && (window_ < 1 || window_ > stored_)) {
      return Invalid("sliding_window_cache needs a local_window_size from 1 to the past's length, ",
                     stored_);
    }
    const Ints lasts = c_.input(kLast).ToInts();
    const Ints lengths = c_.input(kQueryLengths).ToInts();
    for (int64_t b = 0; b < q_.batch; ++b)
      RETURN_IF_ERROR(AddEntry(lasts[b], lengths.empty() ? q_.length : lengths[b]));
    return OkStatus();
  }

  // A first prompt starts at 0, and may end in padding.
  bool IsFirstPrompt() const { return total_ == q_.length && !c_.input(kQueryLengths); }

  // How many of the first `count` tokens of a sequence the cache no longer holds. A window-sized
  // one that is full drops all that have left the window.
  int64_t Evicted(int64_t count) const {
    if (!evicts_ || count <= stored_) return 0;
    const int64_t step = stored_ - window_ + 1;
    return (count - stored_ + step - 1) / step * step;
  }

  // `queries` is how many are not padding.
  Status AddEntry(int64_t last, int64_t queries) {
    if (queries < 0 || queries > q_.length)
      return Invalid("query_seqlens has ", queries, ", and there are ", q_.length, " queries");
    const int64_t start = IsFirstPrompt() ? 0 : last + 1 - queries;
    const int64_t end = std::min(last + 1, start + queries);
    const int64_t evicted = Evicted(start);
    const int64_t added = std::min(queries, k_.length);
    const int64_t kept = (k_.length == 0 ? end : start) - evicted;
    const bool indexes_total = c_.input(kBias) || c_.num_outputs() > 3;
    if (last < 0 || start < 0 || kept > stored_ || (!evicts_ && kept + added > capacity_) ||
        (indexes_total && end > total_)) {
      return Invalid("seqlens_k has ", last, ", which does not fit ", stored_, " past and ",
                     queries, " new tokens, with a total of ", total_);
    }
    entries_.push_back({start, end, evicted, kept, added});
    return OkStatus();
  }

  // Of position_ids, a first prompt reads only the first.
  StatusOr<Ints> Positions() const {
    const Tensor& ids = c_.input(kPositions);
    if (ids) {
      RETURN_IF_ERROR(
          CheckInput(c_, kPositions, "position_ids", DType::kInt64, {q_.batch, kAnySize}));
      if (ids.dim(1) < q_.length)
        return Invalid("position_ids has ", ids.dim(1), " columns for ", q_.length, " tokens");
    }
    if (ids.size() > 0) {
      return IsFirstPrompt()
                 ? CountingFrom(*ids.data<int64_t>(), q_)
                 : Ints(ids.data<int64_t>(), ids.data<int64_t>() + q_.batch * q_.length);
    }
    Ints positions;
    for (const Entry& entry : entries_) {
      for (int64_t at = entry.start; at < entry.start + q_.length; ++at)
        positions.push_back(c_.input(kQueryLengths) && at >= entry.end ? 0 : at);
    }
    return positions;
  }

  // Each head by its root mean square, if there is a weight.
  Status Normalize(Input weight, std::string_view letter, const Heads& x) const {
    if (!c_.input(weight)) return OkStatus();
    RETURN_IF_ERROR(CheckInput(c_, weight, absl::StrCat(letter, "_norm_weight"), kFloat, {x.size}));
    const float epsilon =
        op_.Float(absl::StrCat(letter, "_norm_epsilon"), op_.Float("qk_norm_epsilon", 1e-6F));
    const Scratch<float> copy(x.size);
    for (int64_t i = 0; i < x.batch * x.count * x.length; ++i) {
      float* head = x.at(i / x.length / x.count, i / x.length % x.count, i % x.length);
      std::copy_n(head, x.size, copy.data());
      simd::Normalize(copy.data(), head, x.size,
                      {c_.input(weight).data<float>(), nullptr, epsilon, false});
    }
    return OkStatus();
  }

  Status Rotate() const {
    ASSIGN_OR_RETURN(const Rotation rotation, Rotation::Of(c_, kCos, "rotary_interleaved"));
    ASSIGN_OR_RETURN(const Ints positions, Positions());
    RETURN_IF_ERROR(rotation.Apply(q_, positions));
    return rotation.Apply(k_, positions);
  }

  // A present that is its past's buffer, and no longer, only gains the new tokens.
  void AppendHead(const Cache& cache, int64_t b, int64_t head) const {
    const Entry& entry = entries_[b];
    const Heads& all = cache.present;
    CopyTokens(cache.past, b, head, entry.kept, all, 0);
    CopyTokens(cache.fresh, b, head, entry.added, all, entry.kept);
    const int64_t end = entry.kept + entry.added;
    if (cache.past.data != all.data || cache.moves_in_place())
      std::fill_n(all.at(b, head, end), (all.length - end) * all.size, 0);
  }

  // Keeps the tokens that have not left the window.
  void Evict(const Heads& all, const Heads& present) const {
    std::fill_n(present.data, present.batch * present.batch_stride, 0);
    for (int64_t b = 0; b < all.batch; ++b) {
      const Entry& entry = entries_[b];
      const int64_t first = Evicted(entry.end);
      for (int64_t head = 0; head < all.count; ++head)
        CopyTokens(all.After(first - entry.evicted), b, head, entry.end - first, present, 0);
    }
  }

  StatusOr<Update> UpdateCache(int output, const Tensor& stored_past, const Heads& fresh,
                               const CacheFormat& format) const {
    ASSIGN_OR_RETURN(Tensor stored, c_.Output(output, format.dtype(),
                                              {fresh.batch, fresh.count, capacity_,
                                               format.StoredSize(fresh.size)}));
    ASSIGN_OR_RETURN(const Tensor past, stored_past ? format.LoadCodes(stored_past) : stored_past);
    ASSIGN_OR_RETURN(const Tensor present,
                     format.is_quantized()
                         ? Temporary(kFloat, {fresh.batch, fresh.count, capacity_, fresh.size})
                         : stored);
    ASSIGN_OR_RETURN(
        const Tensor all,
        evicts_ ? Temporary(kFloat, {fresh.batch, fresh.count, stored_ + fresh.length, fresh.size})
                : present);
    const Cache cache{past ? Heads::Of(past) : Heads(), fresh, Heads::Of(all)};
    if (!evicts_ && !format.is_quantized() && !cache.moves_in_place())
      return Update{cache, all, false};
    format.Encode(fresh);
    for (int64_t i = fresh.batch * fresh.count; i-- > 0;)
      AppendHead(cache, i / fresh.count, i % fresh.count);
    if (evicts_) Evict(cache.present, Heads::Of(present));
    if (format.is_quantized()) RETURN_IF_ERROR(format.StoreCodes(present, stored));
    format.Decode(cache.present);
    return Update{cache, all, true};
  }

  int64_t EndOfSight(const Entry& entry, int64_t token) const {
    return causal_ ? std::min(entry.start + token + 1, entry.end) : entry.end;
  }

  float Weigh(const Scores& scores) const {
    const Entry& entry = entries_[scores.b];
    const int64_t end = EndOfSight(entry, scores.token);
    const int64_t first = window_ < 0 ? 0 : std::max(end - window_, entry.evicted);
    Scores seen = scores;
    seen.values = scores.values.subspan(first - entry.evicted, end - first);
    std::fill(scores.values.begin(), seen.values.begin(), 0);
    std::fill(seen.values.end(), scores.values.end(), 0);
    if (seen.values.empty()) return 1;
    SoftCap(seen.values, cap_);
    bias_.Apply(seen, first);
    if (qk_output_ == kBeforeSoftmax) scores.CopyTo(qk_);
    if (smooth_) {
      SoftmaxWithSink(seen.values,
                      c_.input(kSink) ? c_.input(kSink).data<float>()[scores.head] : 0);
    } else if (IsMaskedOut(seen.values)) {
      std::ranges::fill(seen.values, 0);
    } else if (qk_output_ != kAfterSoftmax) {
      return SoftmaxButForFactor(seen.values);
    } else {
      Softmax(seen.values);
    }
    if (qk_output_ == kAfterSoftmax) scores.CopyTo(qk_);
    return 1;
  }

  // Whether the bias hides every key. With a cap or output_qk, onnxruntime weighs them all alike.
  bool IsMaskedOut(absl::Span<const float> scores) const {
    return c_.input(kBias) && cap_ == 0 && qk_output_ == kNoQk &&
           std::ranges::all_of(scores,
                               [](float x) { return x <= std::numeric_limits<float>::lowest(); });
  }

  KernelContext& c_;
  const Op& op_;
  bool causal_;
  bool evicts_;  // whether the cache is only as long as the window, or a little more
  bool smooth_;
  int64_t window_;
  int64_t qk_output_;
  float cap_;
  Tensor query_;
  Tensor key_;
  Tensor value_;
  CacheFormat key_format_;
  CacheFormat value_format_;
  Heads q_;
  Heads k_;
  Heads v_;
  Heads qk_;
  ScoreBias bias_;
  int64_t total_ = 0;     // the length of the longest sequence
  int64_t stored_ = 0;    // the length of the past
  int64_t capacity_ = 0;  // of the present
  absl::InlinedVector<Entry, 4> entries_;
};

Status GroupQueryAttention(KernelContext& c) { return GroupQuery(c).Run(); }

Status CheckGroupQuery(KernelContext& c) { return GroupQuery(c).CheckOptions(); }

constexpr Kernel kKernels[] = {
    Kernel{"com.microsoft.GroupQueryAttention", 1, GroupQueryAttention}
        .Checking(CheckGroupQuery)
        .Reusing(1, 3, 2),
};

}  // namespace

absl::Span<const Kernel> MicrosoftGroupQueryKernels() { return kKernels; }

}  // namespace tenon::core
