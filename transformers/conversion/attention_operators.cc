// com.microsoft's attention and rotary embedding, in standard operators. A cache keeps its layout,
// so the code that feeds the model need not change.
#include "transformers/conversion/attention_builder.h"
#include "transformers/conversion/standard_operators.h"

namespace tenon::core {
namespace {

constexpr DType kInt64 = DType::kInt64;

// `x` is split into heads.
const Value* Rotate(const Value* x, const Value* cos, const Value* sin, const Value* positions,
                    int64_t turned, bool is_interleaved, Builder& b) {
  return b("RotaryEmbedding", {x, cos, sin, positions},
           {{"interleaved", int64_t{is_interleaved}}, {"rotary_embedding_dim", turned}});
}

// [batch, length], where `first` broadcasts to [batch, 1].
const Value* CountFrom(const Value* first, const Value* heads, Builder& b) {
  const Value* rows = b.Concat({b.Unsqueeze(b.Size(heads, 0), {0}), b.List({1})}, 0);
  return b.Plus(b("Expand", {first, rows}), b.Iota(b.Size(heads, 2)));
}

StatusOr<ValueList> RotaryEmbedding(const Draft& d, Builder& b) {
  const Value* x = d.inputs[0];
  ASSIGN_OR_RETURN(const int rank, b.RankOf(x));
  ASSIGN_OR_RETURN(const int64_t pairs, b.DimOf(d.inputs[2], 1));
  if (const int64_t listed = d.op.Int("rotary_embedding_dim", 0); listed > 0 && listed != 2 * pairs)
    return Unsupported("its tables are wider than the part that turns");
  if (rank == 3) {
    int64_t heads = d.op.Int("num_heads", 0);
    if (heads == 0) {
      ASSIGN_OR_RETURN(const int64_t hidden, b.DimOf(x, 2));
      heads = hidden / std::max<int64_t>(2 * pairs, 1);
    }
    x = SplitHeads(x, heads, b);
  }
  ASSIGN_OR_RETURN(const int rank_of_ids, b.RankOf(d.inputs[1]));
  const Value* positions = rank_of_ids < 2 ? CountFrom(d.inputs[1], x, b) : d.inputs[1];
  const Value* y =
      Rotate(x, d.inputs[2], d.inputs[3], positions, 2 * pairs, d.op.Int("interleaved", 0) == 1, b);
  return ValueList{rank == 4 ? y : MergeHeads(y, b)};
}

// Whether each key is no padding: from each entry's end and perhaps its start, or else from flags.
StatusOr<const Value*> ReadPadding(const Value* mask, const AttentionFormula& f, Builder& b) {
  ASSIGN_OR_RETURN(const int rank, b.RankOf(mask));
  if (rank == 2 || rank == 3)
    return b.Unsqueeze(b("Greater", {mask, b.Like(0, mask)}), rank == 2 ? Ints{1, 2} : Ints{1});
  if (rank != 1) return Unsupported("its mask is a square for each entry");
  const Value* bounds = b.Cast(mask, kInt64);
  const Value* keys = b.Iota(b.Size(f.k, 2));
  const Dim length = b.fact(b.Size(mask, 0)).Scalar();
  const Value* batch = b.Size(f.q, 0);
  if (SurelyEqual(length, b.fact(batch).Scalar()))
    return b("Less", {keys, b.Unsqueeze(bounds, {1, 2, 3})});
  // Only a list of twice the batch has starts.
  const Value* entries = b.Iota(batch);
  const Value* has_starts = b.Cast(b("Equal", {b.Size(mask, 0), b.Times(batch, 2)}), kInt64);
  const Value* starts = b("Gather", {bounds, b.Plus(entries, b("Mul", {batch, has_starts}))});
  const Value* is_early = b("Less", {keys, b.Unsqueeze(b("Mul", {starts, has_starts}), {1, 2, 3})});
  const Value* ends = b.Unsqueeze(b("Gather", {bounds, entries}), {1, 2, 3});
  return b("And", {b("Less", {keys, ends}), b("Not", {is_early})});
}

// The keys and the values include the past, whose length is `past` or null.
StatusOr<const Value*> AttendMasked(const Op& op, AttentionFormula f, const Value* mask,
                                    const Value* past, Builder& b) {
  f.scale = op.Float("scale", 0);
  if (mask) {
    ASSIGN_OR_RETURN(const Value* is_key, ReadPadding(mask, f, b));
    const Value* penalty = b.Like(op.Float("mask_filter_value", -10000), f.q);
    f.bias = b.Plus(b("Where", {is_key, b.Like(0, f.q), penalty}), f.bias);
  }
  if (op.Int("unidirectional", 0) == 1) {
    // The last query sees every key, and a hidden key scores as low as the lowest mask does.
    const Value* queries = b.Unsqueeze(b.Iota(b.Size(f.q, 2)), {1});
    const Value* is_later = b("Greater", {b.Iota(b.Size(f.k, 2)), b.Plus(queries, past)});
    const Value* is_hidden =
        b("And", {is_later, b("Less", {b.Plus(queries, b.Int(1)), b.Size(f.q, 2)})});
    f.bias = b("Where", {is_hidden, LowestScore(f.q, b), f.bias ? f.bias : b.Like(0, f.q)});
  }
  ASSIGN_OR_RETURN(const Value* y, f.Make(b));
  return MergeHeads(y, b);
}

const Value* Project(const Draft& d, Builder& b) {
  if (d.op.type() == "Attention")
    return b.Plus(b("MatMul", {d.inputs[0], d.inputs[1]}), d.input(2));
  const Value* sums = b("MatMulInteger", {d.inputs[0], d.inputs[1], d.input(6), d.input(7)});
  const Value* scale = b("Mul", {d.inputs[3], d.inputs[4]});
  const Value* real = b("Mul", {b.Cast(sums, DType::kFloat), b.Cast(scale, DType::kFloat)});
  return b.Plus(b.Cast(real, b.dtype(scale)), d.inputs[2]);
}

StatusOr<ValueList> ProjectingAttention(const Draft& d, Builder& b) {
  const bool is_quantized = d.op.type() == "QAttention";
  const Value* past = d.input(is_quantized ? 8 : 4);
  if (d.op.Flag("do_rotary") || (past && d.op.Flag("past_present_share_buffer")))
    return Unsupported("it has do_rotary or past_present_share_buffer");
  ASSIGN_OR_RETURN(const int64_t columns, b.DimOf(d.inputs[1], 1));
  ValueList qkv = b.Split(Project(d, b), 2, d.op.IntList("qkv_hidden_sizes", Ints(3, columns / 3)));
  for (const Value*& part : qkv) part = SplitHeads(part, d.op.Int("num_heads", 1), b);
  for (int half = 0; past && half < 2; ++half)
    qkv[1 + half] = b.Concat({b("Gather", {past, b.Int(half)}), qkv[1 + half]}, 2);
  ASSIGN_OR_RETURN(
      const Value* y,
      AttendMasked(
          d.op,
          {.q = qkv[0], .k = qkv[1], .v = qkv[2], .bias = is_quantized ? nullptr : d.input(5)},
          d.input(is_quantized ? 5 : 3), past ? b.Size(past, 3) : nullptr, b));
  if (!d.IsWanted(1)) return ValueList{y};
  return ValueList{y, b.Concat({b.Unsqueeze(qkv[1], {0}), b.Unsqueeze(qkv[2], {0})}, 0)};
}

// MultiHeadAttention's query, key or value, in heads and with its part of the bias.
StatusOr<const Value*> Operand(const Draft& d, int i, Builder& b) {
  // The query may hold all three, or the key the last two.
  for (const int first : {0, 1}) {
    if (i >= first && d.input(first) && b.fact(d.inputs[first]).rank() == 5)
      return b.Transpose(b("Gather", {d.inputs[first], b.Int(i - first)}, "axis", 3), {0, 2, 1, 3});
  }
  const Value* x = d.input(i);
  ASSIGN_OR_RETURN(const int rank, b.RankOf(x));
  if (rank == 4) return x;
  if (d.input(3)) {
    ASSIGN_OR_RETURN(const int64_t hidden, b.DimOf(d.inputs[0], 2));
    x = b.Plus(x, b.Slice(d.inputs[3], 0, i * hidden, i == 2 ? INT64_MAX : (i + 1) * hidden));
  }
  return SplitHeads(x, d.op.Int("num_heads", 1), b);
}

StatusOr<ValueList> MultiHeadAttention(const Draft& d, Builder& b) {
  if (d.input(8)) return Unsupported("its cache is a buffer with a past_sequence_length");
  ValueList qkv(3);
  for (const int i : {0, 1, 2}) {
    ASSIGN_OR_RETURN(qkv[i], Operand(d, i, b));
    if (i > 0 && d.input(5 + i)) qkv[i] = b.Concat({d.inputs[5 + i], qkv[i]}, 2);
  }
  ASSIGN_OR_RETURN(const Value* y,
                   AttendMasked(d.op, {.q = qkv[0], .k = qkv[1], .v = qkv[2], .bias = d.input(5)},
                                d.input(4), d.input(6) ? b.Size(d.inputs[6], 2) : nullptr, b));
  return ValueList{y, qkv[1], qkv[2]};
}

// Each entry of the batch has a length of its own, and the past may be a buffer with room to spare.
class GroupQuery {
 public:
  GroupQuery(const Draft& d, Builder& b) : d_(d), op_(d.op), b_(b) {}

  StatusOr<ValueList> Spell() {
    if (op_.String("k_quant_type", "NONE") != "NONE" || op_.Flag("sliding_window_cache") ||
        d_.input(kQueryLengths))
      return Unsupported("it has a quantized cache, a window-sized cache or query_seqlens");
    ASSIGN_OR_RETURN(AttentionFormula f, ReadHeads());
    MeasureEntries(f.q);
    if (op_.Flag("do_rotary")) {
      ASSIGN_OR_RETURN(const int64_t pairs, b_.DimOf(d_.input(kCos), 1));
      const Value* positions = Positions(f.q);
      for (const Value** x : {&f.q, &f.k}) {
        *x = Rotate(*x, d_.inputs[kCos], d_.inputs[kSin], positions, 2 * pairs,
                    op_.Int("rotary_interleaved", 0) == 1, b_);
      }
    }
    ASSIGN_OR_RETURN(f.k, Present(d_.input(kPastKey), f.k));
    ASSIGN_OR_RETURN(f.v, Present(d_.input(kPastValue), f.v));
    f.scale = op_.Float("scale", 0);
    f.cap = op_.Float("softcap", 0);
    f.visible = Visible();
    f.may_hide_all = op_.Int("local_window_size", -1) == 0;
    if (const Value* bias = d_.input(kBias)) {
      // The bias ends where the longest sequence does.
      const Value* last = b_("Sub", {b_.Size(bias, 3), b_.Int(1)});
      f.bias = b_("Gather", {bias, b_("Min", {places_, last})}, "axis", 3);
      f.may_hide_all |= f.cap == 0;
    }
    if (d_.input(kSink) || op_.Int("smooth_softmax", 0) == 1)
      f.sink = d_.input(kSink) ? b_.Unsqueeze(d_.inputs[kSink], {1, 2}) : b_.Like(0, f.q);
    ASSIGN_OR_RETURN(const Value* y, f.Make(b_));
    return ValueList{MergeHeads(y, b_), f.k, f.v};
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
    kQueryNorm = 14,
    kKeyNorm,
    kQueryLengths
  };

  StatusOr<AttentionFormula> ReadHeads() {
    const int64_t heads = op_.Int("num_heads", 1);
    const int64_t shared = op_.Int("kv_num_heads", 1);
    ValueList qkv = {d_.inputs[kQuery], d_.input(kKey), d_.input(kValue)};
    if (!qkv[kKey]) {
      ASSIGN_OR_RETURN(const int64_t hidden, b_.DimOf(qkv[kQuery], 2));
      const int64_t size = hidden / (heads + 2 * shared);
      qkv = b_.Split(qkv[kQuery], 2, {heads * size, shared * size, shared * size});
    } else if (b_.DimOf(qkv[kKey], 1).value_or(1) == 0) {
      return Unsupported("it reads another layer's cache");
    }
    return AttentionFormula{Normalized(SplitHeads(qkv[kQuery], heads, b_), kQueryNorm, "q"),
                            Normalized(SplitHeads(qkv[kKey], shared, b_), kKeyNorm, "k"),
                            SplitHeads(qkv[kValue], shared, b_)};
  }

  const Value* Normalized(const Value* x, Input weight, std::string_view letter) {
    if (!d_.input(weight)) return x;
    const float epsilon =
        op_.Float(absl::StrCat(letter, "_norm_epsilon"), op_.Float("qk_norm_epsilon", 1e-6F));
    return b_("RMSNormalization", {x, d_.inputs[weight]}, {{"epsilon", epsilon}});
  }

  // A first prompt starts at 0, and may end in padding.
  void MeasureEntries(const Value* q) {
    const Value* total = b_.Reshape(b_.Cast(d_.inputs[kTotal], kInt64), {});
    length_ = b_.Size(q, 2);
    stored_ = d_.input(kPastKey) ? b_.Size(d_.inputs[kPastKey], 2) : b_.Int(0);
    places_ = b_.Iota(b_("Max", {stored_, total}));
    is_first_prompt_ = b_("Equal", {total, length_});
    end_ = b_.Plus(b_.Reshape(b_.Cast(d_.inputs[kLast], kInt64), {-1, 1}), b_.Int(1));
    start_ = b_("Where", {is_first_prompt_, b_.Int(0), b_("Sub", {end_, length_})});
  }

  // Of position_ids, a first prompt reads only the first.
  const Value* Positions(const Value* q) {
    const Value* ids = d_.input(kPositions);
    if (!ids) return CountFrom(start_, q, b_);
    const Value* counted = CountFrom(b_.Slice(b_.Reshape(ids, {-1}), 0, 0, 1), q, b_);
    return b_("Where",
              {is_first_prompt_, counted, b_("Gather", {ids, b_.Iota(length_)}, "axis", 1)});
  }

  // Gathers what is in use of the past, then the new tokens, and then a row of zeros.
  StatusOr<const Value*> Present(const Value* past, const Value* fresh) {
    ASSIGN_OR_RETURN(const int64_t heads, b_.DimOf(fresh, 1));
    ASSIGN_OR_RETURN(const int64_t size, b_.DimOf(fresh, 3));
    const Value* padded = b_("Pad", {fresh, b_.List({0, 0, 0, 0, 0, 0, 1, 0})});
    const Value* all = past ? b_.Concat({past, padded}, 2) : padded;
    const Value* token = b_("Sub", {places_, start_});
    const Value* source = b_("Where", {b_("Less", {token, b_.Int(0)}), places_,
                                       b_.Plus(b_("Min", {token, length_}), stored_)});
    const Value* head = b_.Reshape(b_.Iota(b_.Times(b_.Size(fresh, 0), heads)), {-1, heads, 1});
    const Value* rows = b_.Plus(b_("Mul", {head, b_.Size(all, 2)}), b_.Unsqueeze(source, {1}));
    return b_("Gather", {b_.Reshape(all, {-1, size}), rows});
  }

  const Value* Visible() {
    const Value* end = b_("Min", {end_, b_.Plus(start_, length_)});
    if (op_.Flag("causal", true))
      end = b_("Min", {end, b_.Plus(b_.Plus(start_, b_.Int(1)), b_.Iota(length_))});
    const Value* distance = b_("Sub", {b_.Unsqueeze(end, {1, 3}), places_});
    const Value* visible = b_("Greater", {distance, b_.Int(0)});
    const int64_t window = op_.Int("local_window_size", -1);
    return window < 0 ? visible : b_("And", {visible, b_("Less", {distance, b_.Int(window + 1)})});
  }

  const Draft& d_;
  const Op& op_;
  Builder& b_;
  const Value* length_ = nullptr;  // of the queries
  const Value* stored_ = nullptr;  // the length of the past
  const Value* places_ = nullptr;  // in the present
  const Value* is_first_prompt_ = nullptr;
  // For each entry, as [batch, 1]: the position of its first query, and that past its last key.
  const Value* start_ = nullptr;
  const Value* end_ = nullptr;
};

StatusOr<ValueList> GroupQueryAttention(const Draft& d, Builder& b) {
  return GroupQuery(d, b).Spell();
}

constexpr ExpansionRow kRows[] = {
    {"com.microsoft.Attention com.microsoft.QAttention", ProjectingAttention},
    {"com.microsoft.GroupQueryAttention", GroupQueryAttention},
    {"com.microsoft.MultiHeadAttention", MultiHeadAttention},
    {"com.microsoft.RotaryEmbedding", RotaryEmbedding},
};

}  // namespace

Transformer AttentionExpansion() {
  return Expanding("AttentionExpansion", "Spells out onnxruntime's attention and rotary embedding",
                   kRows);
}

}  // namespace tenon::core
