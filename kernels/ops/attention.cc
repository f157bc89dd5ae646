// The default domain's Attention. It converts for itself, since what a mask hides depends on its
// type.
#include "kernels/product/attention.h"

#include <limits>

#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/strided.h"

namespace tenon::core {
namespace {

enum Input : uint8_t { kQ, kK, kV, kMask, kPastKey, kPastValue, kKeyCounts };
enum Output : uint8_t { kY, kPresentKey, kPresentValue, kQk };
// The values of qk_matmul_output_mode.
enum Stage : uint8_t { kProduct, kCapped, kMasked, kWeights };

// Whether onnxruntime has a kernel for the node. Otherwise it runs the standard's function body.
bool HasOnnxruntimeKernel(const KernelContext& c) {
  const DType dtype = c.input(kQ).dtype();
  return c.op().opset() < 25 && (dtype == DType::kFloat || dtype == DType::kFloat16);
}

// attn_mask, which broadcasts to the scores, except that it may end before the keys do.
template <class T>
class Mask {
 public:
  static constexpr T kHidden = -std::numeric_limits<T>::infinity();

  Status Read(const KernelContext& c, Shape scores) {
    const Tensor& given = c.input(kMask);
    if (!given) return OkStatus();
    const bool stretches = given.rank() == 0 || (given.dim(-1) == 1 && c.op().opset() < 24);
    length_ = stretches ? scores[3] : std::min(given.dim(-1), scores[3]);
    Shape covered = scores;
    covered[3] = length_;
    if (BroadcastShapes(given.shape(), covered).value_or(Shape()) != covered)
      return Invalid("attn_mask, ", ToString(given), ", does not broadcast to ", ToString(scores));
    ASSIGN_OR_RETURN(mask_, given.dtype() == DType::kBool ? given : Convert(given, kDTypeOf<T>));
    strides_ = BroadcastStrides(given.shape(), 4);
    if (HasOnnxruntimeKernel(c))
      hides_ = given.dtype() == DType::kFloat16 ? -65504 : std::numeric_limits<float>::lowest();
    return OkStatus();
  }

  // Masks the scores of the keys [first, end), and gives whether any of them is left.
  bool Apply(const BasicScores<T>& scores, int64_t first, int64_t end) const {
    if (!mask_) return end > first;
    const int64_t row =
        scores.b * strides_[0] + scores.head * strides_[1] + scores.token * strides_[2];
    const int64_t step = strides_[3];
    const int64_t covered = std::min(length_, end);
    T* values = scores.values.data();
    std::fill(values + covered, values + end, kHidden);
    int64_t left = 0;
    if (mask_.dtype() == DType::kBool) {
      const bool* allowed = mask_.data<bool>() + row;
      for (int64_t j = first; j < covered; ++j) {
        values[j] = allowed[j * step] ? values[j] : kHidden;
        left += allowed[j * step];
      }
    } else {
      const T* bias = mask_.data<T>() + row;
      for (int64_t j = first; j < covered; ++j) {
        values[j] += bias[j * step];
        left += !(bias[j * step] <= hides_);
      }
    }
    return left > 0;
  }

 private:
  Tensor mask_;
  Ints strides_;
  int64_t length_ = 0;
  T hides_ = kHidden;  // the largest bias that hides a key
};

// Computes in T.
template <class T>
class Attention {
 public:
  explicit Attention(KernelContext& c)
      : c_(c),
        op_(c.op()),
        stage_(op_.Int("qk_matmul_output_mode", kProduct)),
        cap_(op_.Float("softcap", 0)),
        left_(op_.Int("left_window_size", -1)),
        right_(op_.Int("right_window_size", -1)) {}

  Status Run() {
    RETURN_IF_ERROR(CheckOptions());
    ASSIGN_OR_RETURN(const View q, ReadHeads(kQ, "Q", "q_num_heads"));
    ASSIGN_OR_RETURN(const View new_keys, ReadHeads(kK, "K", "kv_num_heads"));
    ASSIGN_OR_RETURN(const View new_values, ReadHeads(kV, "V", "kv_num_heads"));
    ASSIGN_OR_RETURN(const View k, Present(kPastKey, "past_key", kPresentKey, kK, new_keys));
    ASSIGN_OR_RETURN(const View v,
                     Present(kPastValue, "past_value", kPresentValue, kV, new_values));
    queries_ = q.length;
    keys_ = k.length;
    past_ = k.length - new_keys.length;
    // onnxruntime lets a single query that follows a past see every new key.
    causal_ =
        op_.Int("is_causal", 0) == 1 && !(HasOnnxruntimeKernel(c_) && queries_ == 1 && past_ > 0);
    RETURN_IF_ERROR(ReadKeyCounts(k));
    const Shape scores = {q.batch, q.count, q.length, k.length};
    RETURN_IF_ERROR(mask_.Read(c_, scores));
    const bool side_by_side = c_.input(kQ).rank() == 3;
    ASSIGN_OR_RETURN(const Tensor y,
                     Result(kY, kQ,
                            side_by_side ? Shape{q.batch, q.length, q.count * v.size}
                                         : Shape{q.batch, q.count, q.length, v.size}));
    const bool gives_qk = c_.num_outputs() > kQk;
    if (gives_qk) {
      ASSIGN_OR_RETURN(const Tensor qk, Result(kQk, kQ, scores));
      qk_ = View::Of(qk);
    }
    // With heads of size 0, every score is an empty sum.
    const T scale = op_.Has("scale") ? op_.Float("scale", 1)
                                     : 1 / std::sqrt(std::max<T>(static_cast<T>(q.size), 1));
    const auto keys_seen = [&](int64_t b, int64_t token) {
      return gives_qk ? keys_ : Seen(b, token).second;
    };
    const auto weigh = [&](const BasicScores<T>& row) { return Weigh(row, gives_qk); };
    RETURN_IF_ERROR(Attend(q, k, v, {scale, keys_seen, weigh},
                           side_by_side ? View::OfColumns(y, 0, q.count, v.size) : View::Of(y),
                           c_.pool()));
    for (auto& [wide, output] : narrowings_) RETURN_IF_ERROR(ConvertInto(wide, output));
    return OkStatus();
  }

 private:
  using View = BasicHeads<T>;

  Status CheckOptions() const {
    if (c_.num_outputs() > kQk && (stage_ < kProduct || stage_ > kWeights))
      return Invalid("qk_matmul_output_mode is ", stage_, ", and must be from 0 to 3");
    if (!c_.input(kPastKey) != !c_.input(kPastValue))
      return Invalid("past_key and past_value must be given together");
    if (std::min(left_, right_) < -1) return Invalid("a window's size must be -1 or more");
    return OkStatus();
  }

  StatusOr<View> ReadHeads(Input i, std::string_view name, std::string_view attribute) {
    ASSIGN_OR_RETURN(inputs_[i], Convert(c_.input(i), kDTypeOf<T>));
    const Tensor& x = inputs_[i];
    if (x.rank() == 4) return View::Of(x);
    if (x.rank() != 3) return Invalid(name, " must have a rank of 3 or 4, not ", x.rank());
    const int64_t heads = op_.Int(attribute, 0);
    if (heads < 1) return Invalid(attribute, " must be given, and positive");
    if (x.dim(2) % heads != 0)
      return Invalid("the ", x.dim(2), " columns of ", name, " do not split into ", heads,
                     " heads");
    return View::OfColumns(x, 0, heads, x.dim(2) / heads);
  }

  // A tensor of T to fill, which ends up as output `i`, with the type of input `like`.
  StatusOr<Tensor> Result(Output i, Input like, const Shape& shape) {
    if (i >= c_.num_outputs()) return temporaries_.emplace_back(Temporary(kDTypeOf<T>, shape));
    ASSIGN_OR_RETURN(Tensor output, c_.Output(i, c_.input(like).dtype(), shape));
    if (output.dtype() == kDTypeOf<T>) return output;
    ASSIGN_OR_RETURN(Tensor wide, Temporary(kDTypeOf<T>, shape));
    narrowings_.emplace_back(wide, output);
    return wide;
  }

  // The past, if there is one, and then `fresh`, which is a view of input `like`.
  StatusOr<View> Present(Input i, std::string_view name, Output output, Input like,
                         const View& fresh) {
    if (!c_.input(i) && output >= c_.num_outputs()) return fresh;
    View past;
    if (c_.input(i)) {
      RETURN_IF_ERROR(CheckInput(c_, i, name, c_.input(like).dtype(),
                                 {fresh.batch, fresh.count, kAnySize, fresh.size}));
      ASSIGN_OR_RETURN(inputs_[i], Convert(c_.input(i), kDTypeOf<T>));
      past = View::Of(inputs_[i]);
    }
    ASSIGN_OR_RETURN(
        const Tensor present,
        Result(output, like, {fresh.batch, fresh.count, past.length + fresh.length, fresh.size}));
    BasicCache<T>{past, fresh, View::Of(present)}.Append();
    return View::Of(present);
  }

  Status ReadKeyCounts(const View& k) {
    RETURN_IF_ERROR(
        CheckOptionalInput(c_, kKeyCounts, "nonpad_kv_seqlen", DType::kInt64, {k.batch}));
    key_counts_ = c_.input(kKeyCounts).ToInts();
    for (const int64_t count : key_counts_) {
      if (count < 0 || count > k.length)
        return Invalid("nonpad_kv_seqlen has ", count, ", and there are ", k.length, " keys");
    }
    return OkStatus();
  }

  // The keys [first, second) that a query may see, but for the mask.
  std::pair<int64_t, int64_t> Seen(int64_t b, int64_t token) const {
    const int64_t keys = key_counts_.empty() ? keys_ : key_counts_[b];
    // The queries follow the past. In a cache that is filled outside, they are its last tokens.
    const int64_t position =
        token + (key_counts_.empty() || c_.input(kPastKey) ? past_ : keys - queries_);
    const int64_t ahead = causal_ ? 0 : std::min(right_, keys + queries_);
    const int64_t end = ahead < 0 ? keys : std::clamp<int64_t>(position + ahead + 1, 0, keys);
    return {left_ < 0 || position <= left_ ? 0 : std::min(position - left_, end), end};
  }

  T Weigh(const BasicScores<T>& scores, bool gives_qk) const {
    const absl::Span<T> row = scores.values;
    const int64_t first = Seen(scores.b, scores.token).first;
    const int64_t end = Seen(scores.b, scores.token).second;
    const auto fill_unseen = [&](T value) {
      std::ranges::fill(row.first(first), value);
      std::ranges::fill(row.subspan(end), value);
    };
    if (stage_ == kProduct) scores.CopyTo(qk_);
    SoftCap(row, cap_);
    if (stage_ == kCapped) scores.CopyTo(qk_);
    const bool sees_any = mask_.Apply(scores, first, end);
    if (stage_ == kMasked) {
      fill_unseen(Mask<T>::kHidden);
      scores.CopyTo(qk_);
    }
    fill_unseen(0);
    const absl::Span<T> seen = row.subspan(first, end - first);
    if (sees_any && !gives_qk) return SoftmaxButForFactor(seen);
    if (sees_any) {
      Softmax(seen);
    } else {
      std::ranges::fill(seen, 0);
    }
    if (stage_ == kWeights) scores.CopyTo(qk_);
    return 1;
  }

  KernelContext& c_;
  const Op& op_;
  int64_t stage_;
  T cap_;
  // How far from its own position a query sees, or -1.
  int64_t left_;
  int64_t right_;
  bool causal_ = false;
  int64_t queries_ = 0;
  int64_t keys_ = 0;
  int64_t past_ = 0;
  Ints key_counts_;
  Mask<T> mask_;
  View qk_;
  // These keep alive what the views refer to.
  Tensor inputs_[kPastValue + 1];
  absl::InlinedVector<StatusOr<Tensor>, 2> temporaries_;
  absl::InlinedVector<std::pair<Tensor, Tensor>, 4> narrowings_;  // a result, and its output
};

Status StandardAttention(KernelContext& c) {
  const bool wide = c.input(kQ).dtype() == DType::kDouble || c.input(kV).dtype() == DType::kDouble;
  return wide ? Attention<double>(c).Run() : Attention<float>(c).Run();
}

constexpr Kernel kKernels[] = {
    Kernel{"Attention", 23, StandardAttention, Kernel::kRaw}.Reusing(kPresentKey, kPastKey, 2),
};

}  // namespace

absl::Span<const Kernel> AttentionKernels() { return kKernels; }

}  // namespace tenon::core
