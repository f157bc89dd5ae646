// tenon.Attention and tenon.Rotary, as graph/operators/own_operators.h defines them.
#include "kernels/product/attention.h"

#include "graph/operators/own_operators.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/strided.h"
#include "kernels/simd/arithmetic.h"
#include "kernels/simd/conversion.h"

namespace tenon::core {
namespace {

using In = AttentionInput;

StatusOr<Heads> HeadsAt(const KernelContext& c, int i, std::string_view name) {
  RETURN_IF_ERROR(CheckInput(c, i, name, DType::kFloat, Shape(4, kAnySize)));
  const Ints tokens_first = c.op().IntList("tokens_first");
  const Heads heads = Heads::Of(c.input(i));
  return i < tokens_first.size() && tokens_first[i] != 0 ? heads.Swapped() : heads;
}

// An optional input that broadcasts to the scores.
template <class T>
struct Overlay {
  static StatusOr<Overlay> Of(const KernelContext& c, int i, std::string_view name,
                              const Shape& scores) {
    const Tensor& given = c.input(i);
    if (!given) return Overlay();
    RETURN_IF_ERROR(CheckType(c, i, name, kDTypeOf<T>));
    if (BroadcastShapes(given.shape(), scores).value_or(Shape()) != scores) {
      return Invalid(name, " does not broadcast to ", ToString(scores));
    }
    return Overlay{given.data<T>(), BroadcastStrides(given.shape(), 4)};
  }

  const T* RowOf(const Scores& scores) const {
    return data + scores.b * strides[0] + scores.head * strides[1] + scores.token * strides[2];
  }
  // Of the first head.
  T At(int64_t b, int64_t token, int64_t key) const {
    return data[b * strides[0] + token * strides[2] + key * strides[3]];
  }
  // Whether there is none, or the same for all heads or all tokens.
  bool IsSharedAlong(int axis) const { return !data || strides[axis] == 0; }
  // Whether one element stands for all the keys.
  bool is_repeated() const { return strides[3] == 0; }

  const T* data = nullptr;
  Ints strides;
};

// What the mask and the bias do to the scores.
struct Masking {
  void Apply(const Scores& scores) const {
    float* values = scores.values.data();
    const int64_t keys = std::ssize(scores.values);
    if (mask.data != nullptr && !mask.is_repeated()) {
      simd::FillWhere(mask.RowOf(scores), masked, fill, values, keys);
    } else if (mask.data != nullptr && *mask.RowOf(scores) == masked) {
      std::fill_n(values, keys, fill);
    }
    if (bias.data) {
      simd::Combine(simd::Operation::kAdd, {values}, {bias.RowOf(scores), 0, bias.is_repeated()},
                    values, 1, keys);
    }
  }

  // How many of the first keys can have any weight, in the first head, if no score exceeds `bound`.
  int64_t KeysSeen(int64_t b, int64_t token, int64_t keys, float bound) const {
    // exp() of less than its negative is 0 in floats.
    constexpr float kUnderflow = 110;
    const auto offset = [&](int64_t key) {
      return (mask.data && mask.At(b, token, key) == masked ? fill : 0) +
             (bias.data ? bias.At(b, token, key) : 0);
    };
    const float least = offset(0) - std::abs(offset(0)) / 1024 - 2 * bound - kUnderflow;
    while (keys > 1 && offset(keys - 1) < least) --keys;
    return keys;
  }

  Overlay<bool> mask;
  Overlay<float> bias;
  bool masked;
  float fill;
};

// NaNs do not count.
float LargestMagnitude(const KernelContext& c, std::initializer_list<int> inputs) {
  float low = 0;
  float high = 0;
  for (const int i : inputs) {
    if (c.input(i)) simd::Enclose(c.input(i).data<float>(), c.input(i).size(), low, high);
  }
  return std::max(-low, high);
}

// For each token of each batch entry, how many keys come before those that are masked out to the
// end, as by a causal mask or padding. It is empty where that would save too little.
Ints CountKeysSeen(const KernelContext& c, const Masking& masking, const Heads& q, const Heads& k) {
  constexpr int64_t kMinQueries = 48;
  const auto is_shared = [&](int axis) {
    return masking.mask.IsSharedAlong(axis) && masking.bias.IsSharedAlong(axis);
  };
  if (q.length < kMinQueries || k.length == 0 || !is_shared(1) ||
      masking.KeysSeen(q.batch - 1, 0, k.length, 0) == k.length)
    return {};
  const float bound = 2 * std::abs(c.op().Float("scale", 1)) * static_cast<float>(q.size) *
                      LargestMagnitude(c, {In::kQ}) * LargestMagnitude(c, {In::kK, In::kPastK});
  Ints seen(q.batch * q.length);
  for (int64_t i = 0; i < std::ssize(seen); ++i) {
    seen[i] = i % q.length > 0 && is_shared(2)
                  ? seen[i - 1]
                  : masking.KeysSeen(i / q.length, i % q.length, k.length, bound);
  }
  return seen;
}

// Of the keys or the values, which are input `i`. With no past, they are their own present.
StatusOr<Cache> CacheOf(KernelContext& c, int i, std::string_view name) {
  ASSIGN_OR_RETURN(const Heads fresh, HeadsAt(c, i, name));
  const int past = In::kPastK + i - In::kK;
  if (!c.input(past)) return Cache{{}, fresh, fresh};
  if (c.num_outputs() != 3) return Invalid("with a past it must have 3 outputs");
  // Concat, which this stands for, skips a part that is empty.
  const Tensor& given = c.input(past);
  const bool is_empty = given.rank() == 4 && given.dim(2) == 0;
  if (!is_empty) {
    RETURN_IF_ERROR(CheckInput(c, past, absl::StrCat("Past", name), DType::kFloat,
                               {fresh.batch, fresh.count, kAnySize, fresh.size}));
  }
  ASSIGN_OR_RETURN(const Tensor present,
                   c.Output(i, DType::kFloat,
                            {fresh.batch, fresh.count, given.dim(2) + fresh.length, fresh.size}));
  const Cache cache{is_empty ? Heads() : Heads::Of(given), fresh, Heads::Of(present)};
  if (!cache.moves_in_place()) return cache;
  cache.Append();
  return Cache{{}, cache.present, cache.present};
}

Status Attention(KernelContext& c) {
  ASSIGN_OR_RETURN(const Heads q, HeadsAt(c, In::kQ, "Q"));
  ASSIGN_OR_RETURN(const Cache key_cache, CacheOf(c, In::kK, "K"));
  ASSIGN_OR_RETURN(const Cache value_cache, CacheOf(c, In::kV, "V"));
  const Heads& k = key_cache.present;
  const Heads& v = value_cache.present;
  const Shape shape = {q.batch, q.count, q.length, k.length};
  ASSIGN_OR_RETURN(const auto mask, Overlay<bool>::Of(c, In::kMask, "Mask", shape));
  ASSIGN_OR_RETURN(const auto bias, Overlay<float>::Of(c, In::kBias, "Bias", shape));
  ASSIGN_OR_RETURN(const Tensor y,
                   c.Output(0, DType::kFloat, {q.batch, q.length, q.count, v.size}));
  if (y.size() == 0) {
    key_cache.Append();
    value_cache.Append();
    return OkStatus();
  }
  const Masking masking{mask, bias, c.op().Flag("masked"), c.op().Float("fill", 0)};
  const bool zero_nans = c.op().Flag("zero_nans");
  const auto weigh = [&](const Scores& scores) {
    masking.Apply(scores);
    const float factor = SoftmaxButForFactor(scores.values);
    // The weights share it, so if one is NaN, all are.
    if (!zero_nans || !std::isnan(factor)) return factor;
    std::ranges::fill(scores.values, 0);
    return 1.0F;
  };
  const Ints seen = CountKeysSeen(c, masking, q, k);
  const auto keys_seen = [&](int64_t b, int64_t token) {
    return seen.empty() ? k.length : seen[b * q.length + token];
  };
  const auto append = [&](int64_t b, int64_t head) {
    key_cache.AppendHead(b, head);
    value_cache.AppendHead(b, head);
  };
  return Attend(q, k, v, append, {c.op().Float("scale", 1), keys_seen, weigh},
                Heads::Of(y).Swapped(), c.pool());
}

Status Rotary(KernelContext& c) {
  const Tensor& x = c.input(0);
  for (int i = 0; i < 3; ++i) {
    RETURN_IF_ERROR(CheckType(c, i, "each input", DType::kFloat));
    const Tensor& input = c.input(i);
    if (input.rank() == 0 || input.dim(-1) != x.dim(-1) || x.dim(-1) % 2 != 0 ||
        BroadcastShapes(input.shape(), x.shape()).value_or(Shape()) != x.shape())
      return Invalid(ToString(input), " does not have a row of pairs for each of ", ToString(x));
  }
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, x.shape()));
  if (y.size() == 0) return OkStatus();
  const int64_t half = x.dim(-1) / 2;
  const auto strides = [&](int i) { return BroadcastStrides(c.input(i).shape(), x.rank()); };
  const RowWalk walk(Shape(x.shape().begin(), x.shape().end() - 1),
                     {strides(0), strides(1), strides(2)});
  walk.Run(c.pool(), half, [&](const RowWalk::Offsets& at, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const auto row = [&](int k) {
        return c.input(k).data<float>() + at[k] + i * walk.steps()[k];
      };
      const float* in = row(0);
      const float* cos = row(1);
      const float* sin = row(2);
      float* __restrict out = y.mutable_data<float>() + at[0] + i * walk.steps()[0];
      for (int64_t j = 0; j < half; ++j) out[j] = in[j] * cos[j] - in[j + half] * sin[j];
      for (int64_t j = half; j < 2 * half; ++j) out[j] = in[j] * cos[j] + in[j - half] * sin[j];
    }
  });
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"tenon.Attention", 1, Attention, Kernel::kRaw}.Reusing(1, In::kPastK, 2),
    {"tenon.Rotary", 1, Rotary, Kernel::kRaw},
};

}  // namespace

absl::Span<const Kernel> FusedAttentionKernels() { return kKernels; }

}  // namespace tenon::core
