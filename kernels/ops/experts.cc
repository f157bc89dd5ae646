// Mixtures of experts, in which each token picks the matrices that it is multiplied by.
#include <cmath>
#include <limits>
#include <numeric>

#include "graph/operators/axes.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/base/input_checks.h"
#include "kernels/loops/indexing.h"
#include "kernels/math/activation.h"
#include "kernels/math/quantization.h"
#include "kernels/product/attention.h"
#include "kernels/product/gemm.h"

namespace tenon::core {
namespace {

constexpr DType kFloat = DType::kFloat;

// `picks` has the experts of each row of `x` in turn. Calls `visit` for each expert that was
// picked, with the places in `picks` that name it, and their rows.
Status ForEachExpert(
    const Tensor& x, const Ints& picks, ThreadPool& pool,
    absl::FunctionRef<Status(int64_t expert, absl::Span<const int64_t> places, const Tensor& rows)>
        visit) {
  Ints order(picks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t place) { return picks[place]; });
  for (size_t first = 0; first < order.size();) {
    const int64_t expert = picks[order[first]];
    Ints tokens;
    for (size_t i = first; i < order.size() && picks[order[i]] == expert; ++i)
      tokens.push_back(order[i] / (std::ssize(picks) / x.dim(0)));
    ASSIGN_OR_RETURN(Tensor rows, Temporary(x.dtype(), {std::ssize(tokens), x.dim(1)}));
    CopySlices(x, 0, tokens, rows, pool);
    RETURN_IF_ERROR(visit(expert, absl::MakeSpan(order).subspan(first, tokens.size()), rows));
    first += tokens.size();
  }
  return OkStatus();
}

// Item `i` along the first axis, where it lies.
Tensor ItemOf(const Tensor& stack, int64_t i) {
  return {stack.dtype(), Shape(stack.shape().begin() + 1, stack.shape().end()),
          stack.data() + i * (stack.byte_size() / stack.dim(0)), nullptr};
}

Status GroupedMatMul(KernelContext& c) {
  const Tensor& x = c.input(0);
  const Tensor& w = c.input(1);
  const bool transposed = c.op().Flag("transB");
  RETURN_IF_ERROR(CheckInput(c, 0, "input", x.dtype(), {kAnySize, kAnySize}));
  RETURN_IF_ERROR(CheckInput(
      c, 1, "weights", x.dtype(),
      transposed ? Shape{kAnySize, kAnySize, x.dim(1)} : Shape{kAnySize, x.dim(1), kAnySize}));
  RETURN_IF_ERROR(CheckInput(c, 2, "group_indices", c.input(2).dtype(), {x.dim(0), kAnySize}));
  const int64_t columns = w.dim(transposed ? 1 : 2);
  RETURN_IF_ERROR(CheckOptionalInput(c, 3, "bias", x.dtype(), {w.dim(0), columns}));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, x.dtype(), {x.dim(0), c.input(2).dim(1), columns}));
  const Op gemm("", "Gemm", kLastOpset, c.op().attributes());
  const int64_t bytes = columns * BitWidth(x.dtype()) / 8;
  return ForEachExpert(
      x, c.input(2).ToInts(), c.pool(),
      [&](int64_t group, auto places, const Tensor& rows) -> Status {
        if (group < 0 || group >= w.dim(0))
          return Invalid("the group ", group, " is not one of ", w.dim(0));
        ASSIGN_OR_RETURN(
            const Tensor product,
            RunPlain(gemm,
                     {rows, ItemOf(w, group), c.input(3) ? ItemOf(c.input(3), group) : Tensor()},
                     c.pool()));
        for (int64_t i = 0; i < std::ssize(places); ++i)
          std::copy_n(product.data() + i * bytes, bytes, y.mutable_data() + places[i] * bytes);
        return OkStatus();
      });
}

// The inputs that hold one layer of MoE or QMoE.
struct LayerInputs {
  std::string_view name;
  int weights;
  int bias;
  int scales = 0;  // 0 where the weights are floats
  int zeros = 0;
};

// One layer of every expert, as [experts, columns, depth]. Quantized weights stay as they are,
// since a token reads few of them.
class ExpertLayer {
 public:
  // Old files give the weights' dims in another order, so only their number counts.
  // `depth` may be kAnySize.
  Status Read(const KernelContext& c, const LayerInputs& inputs, int64_t experts, int64_t columns,
              int64_t depth) {
    const std::string name = absl::StrCat(inputs.name, "_experts_weights");
    RETURN_IF_ERROR(CheckInput(c, inputs.weights, name, inputs.scales ? DType::kUint8 : kFloat,
                               {experts, kAnySize, kAnySize}));
    weights_ = c.input(inputs.weights);
    bits_ = !inputs.scales ? 32
                           : c.op().Int(absl::StrCat(inputs.name, "_expert_weight_bits"),
                                        c.op().Int("expert_weight_bits", 4));
    if (inputs.scales && (bits_ < 2 || bits_ > 8))
      return Invalid("its weights cannot have ", bits_, " bits");
    const int64_t count = weights_.byte_size() * 8 / bits_ / experts;
    columns_ = columns;
    depth_ = depth == kAnySize ? count / columns : depth;
    if (count == 0 || count != columns_ * depth_ || depth_ * bits_ % 8 != 0)
      return Invalid(name, ", ", ToString(weights_), ", does not fit the other inputs");
    RETURN_IF_ERROR(CheckOptionalInput(c, inputs.bias, absl::StrCat(inputs.name, "_experts_bias"),
                                       kFloat, {experts, columns_}));
    bias_ = c.input(inputs.bias);
    if (!inputs.scales) return OkStatus();
    scales_ = c.input(inputs.scales);
    zeros_ = c.input(inputs.zeros);
    blocks_ = scales_.rank() == 3 ? scales_.dim(2) : 1;
    if (blocks_ == 0 || depth_ % blocks_ != 0)
      return Invalid(depth_, " weights do not split into ", blocks_, " blocks");
    const auto per_block = [&](int64_t last) {
      return scales_.rank() == 3 ? Shape{experts, columns_, last} : Shape{experts, last};
    };
    const int64_t run = scales_.rank() == 3 ? blocks_ : columns_;
    RETURN_IF_ERROR(
        CheckInput(c, inputs.scales, absl::StrCat(inputs.name, "_scales"), kFloat, per_block(run)));
    return CheckOptionalInput(c, inputs.zeros, absl::StrCat(inputs.name, "_zero_points"),
                              DType::kUint8, per_block((run * bits_ + 7) / 8));
  }

  int64_t depth() const { return depth_; }

  StatusOr<Tensor> Apply(int64_t expert, const Tensor& x, ThreadPool& pool) const {
    constexpr int64_t kColumnsAtOnce = 64;
    ASSIGN_OR_RETURN(Tensor y, Temporary(kFloat, {x.dim(0), columns_}));
    const int64_t cost = kColumnsAtOnce * depth_ * (x.dim(0) / 8 + 2);
    pool.ParallelFor(
        (columns_ + kColumnsAtOnce - 1) / kColumnsAtOnce, cost, [&](int64_t begin, int64_t end) {
          const Scratch<float> real(scales_ ? kColumnsAtOnce * depth_ : 0);
          for (int64_t column = begin * kColumnsAtOnce;
               column < std::min(end * kColumnsAtOnce, columns_); column += kColumnsAtOnce) {
            const int64_t count = std::min(kColumnsAtOnce, columns_ - column);
            const int64_t first = expert * columns_ + column;
            for (int64_t i = 0; scales_ && i < count; ++i) Dequantize(first + i, &real[i * depth_]);
            const Matrix w = Matrix::Of(
                scales_ ? real.data() : weights_.data<float>() + first * depth_, count, depth_);
            Multiply(Matrix::Of(x.data<float>(), x.dim(0), depth_),
                     PackedRight::ForOneUse(w.Transposed(), x.dim(0)),
                     {.y = y.mutable_data<float>() + column,
                      .stride = columns_,
                      .bias = bias_ ? bias_.data<float>() + first : nullptr},
                     pool);
          }
        });
    return y;
  }

 private:
  // `column` counts through all the experts.
  void Dequantize(int64_t column, float* out) const {
    const uint8_t* codes = weights_.data<uint8_t>() + column * depth_ * bits_ / 8;
    const int64_t size = depth_ / blocks_;
    for (int64_t block = 0; block < blocks_; ++block) {
      const int64_t at = column * blocks_ + block;
      const int64_t run = scales_.dim(-1);
      const int zero =
          zeros_ ? ReadCode(zeros_.data<uint8_t>() + at / run * zeros_.dim(-1), at % run, bits_)
                 : 1 << (bits_ - 1);
      const float scale = scales_.data<float>()[at];
      for (int64_t k = block * size; k < (block + 1) * size; ++k)
        out[k] = static_cast<float>(ReadCode(codes, k, bits_) - zero) * scale;
    }
  }

  Tensor weights_;
  Tensor bias_;
  Tensor scales_;
  Tensor zeros_;
  int64_t bits_ = 0;
  int64_t columns_ = 0;
  int64_t depth_ = 0;
  int64_t blocks_ = 1;  // in a column
};

constexpr int kRouterWeights = 14;

bool IsQuantized(const Op& op) { return op.type() == "QMoE"; }

// kNone is also that of SwiGLU.
StatusOr<Activation> ReadActivation(const Op& op) {
  constexpr Activation kActivations[] = {
      {Activation::kClip, 0, std::numeric_limits<float>::infinity()},
      {Activation::kTanhGelu},
      {Activation::kSwish},
      {},
      {}};
  ASSIGN_OR_RETURN(const int choice, Choice(op, "activation_type", "relu",
                                            {"relu", "gelu", "silu", "identity", "swiglu"}));
  return kActivations[choice];
}

// What is refused here, onnxruntime refuses on a CPU too, or takes for plain integers.
Status CheckMixture(KernelContext& c) {
  const Op& op = c.op();
  RETURN_IF_ERROR(RefuseDoubles(c));
  RETURN_IF_ERROR(CheckArity(c, IsQuantized(op) ? kRouterWeights + 1 : 6, 1));
  if (IsQuantized(op) && c.input(8)) return Unsupported("fc3_experts_weights is not supported");
  if (op.String("activation_type", "") == "swiglu" && op.Int("swiglu_fusion", 0) != 1)
    return Unsupported("swiglu is supported only with a swiglu_fusion of 1");
  if (op.String("quant_type", "int") != "int" || op.Int("weights_prepacked", 0) == 1)
    return Unsupported("only integer weights that are not prepacked are supported");
  return ReadActivation(op).status();
}

struct Routing {
  Ints picks;
  std::vector<float> shares;
};

// As in onnxruntime, QMoE normalizes a softmax whatever normalize_routing_weights says, and
// use_sparse_mixer changes nothing.
Routing Route(const KernelContext& c, int64_t k) {
  const Tensor& logits = c.input(1);
  const Tensor& given = c.input(kRouterWeights);
  const int64_t experts = logits.dim(1);
  const bool normalizes =
      c.op().Flag("normalize_routing_weights") || (IsQuantized(c.op()) && !given);
  Routing routing;
  Ints order(experts);
  for (int64_t at = 0; at < logits.size(); at += experts) {
    const absl::Span<const float> row = logits.values<float>().subspan(at, experts);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + k, std::greater(), [&](int64_t expert) {
      return std::pair(std::isnan(row[expert]) ? -INFINITY : row[expert], expert);
    });
    const float* source = given ? given.data<float>() + at : row.data();
    std::vector<float> shares(source, source + experts);
    if (!given) Softmax(absl::MakeSpan(shares));
    float total = 0;
    for (int64_t i = 0; i < k; ++i) total += shares[order[i]];
    for (int64_t i = 0; i < k; ++i) {
      routing.picks.push_back(order[i]);
      routing.shares.push_back(shares[order[i]] / (normalizes && total != 0 ? total : 1));
    }
  }
  return routing;
}

// Each pair of neighbours is a gate and a value.
Tensor SwiGlu(const Op& op, Tensor pairs) {
  const float alpha = op.Float("activation_alpha", 1);
  const float beta = op.Float("activation_beta", 0);
  const float limit = op.Float("swiglu_limit", INFINITY);
  auto* data = pairs.mutable_data<float>();
  for (int64_t i = 0; i < pairs.size() / 2; ++i) {
    const float gate = std::min(data[2 * i], limit);
    data[i] = gate / (1 + std::exp(-alpha * gate)) *
              (std::max(std::min(data[2 * i + 1], limit), -limit) + beta);
  }
  return {kFloat, {pairs.dim(0), pairs.dim(1) / 2}, data, std::make_shared<Tensor>(pairs)};
}

Status MixtureOfExperts(KernelContext& c) {
  RETURN_IF_ERROR(CheckMixture(c));
  const Op& op = c.op();
  RETURN_IF_ERROR(
      CheckInput(c, 0, "input", kFloat, Shape(c.input(0).rank() == 2 ? 2 : 3, kAnySize)));
  const int64_t hidden = c.input(0).dim(-1);
  if (hidden == 0) return Invalid("its hidden size is 0");
  const Tensor x = c.input(0).Reshaped({c.input(0).size() / hidden, hidden});
  RETURN_IF_ERROR(CheckInput(c, 1, "router_probs", kFloat, {x.dim(0), kAnySize}));
  RETURN_IF_ERROR(
      CheckOptionalInput(c, kRouterWeights, "router_weights", kFloat, c.input(1).shape()));
  const int64_t experts = c.input(1).dim(1);
  const int64_t k = op.Int("k", 1);
  if (k < 1 || k > experts) return Invalid("it cannot pick ", k, " of ", experts, " experts");
  const bool is_gated = op.String("activation_type", "") == "swiglu";
  ExpertLayer up;
  ExpertLayer down;
  RETURN_IF_ERROR(
      down.Read(c, IsQuantized(op) ? LayerInputs{"fc2", 5, 7, 6, 12} : LayerInputs{"fc2", 4, 5},
                experts, hidden, kAnySize));
  RETURN_IF_ERROR(
      up.Read(c, IsQuantized(op) ? LayerInputs{"fc1", 2, 4, 3, 11} : LayerInputs{"fc1", 2, 3},
              experts, down.depth() * (is_gated ? 2 : 1), hidden));
  ASSIGN_OR_RETURN(const Activation activation, ReadActivation(op));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, c.input(0).shape()));
  std::fill_n(y.mutable_data<float>(), y.size(), 0);
  const Routing routing = Route(c, k);
  return ForEachExpert(
      x, routing.picks, c.pool(), [&](int64_t expert, auto places, const Tensor& rows) -> Status {
        ASSIGN_OR_RETURN(Tensor inner, up.Apply(expert, rows, c.pool()));
        Activate(activation, inner.mutable_data<float>(), inner.size());
        ASSIGN_OR_RETURN(const Tensor outer,
                         down.Apply(expert, is_gated ? SwiGlu(op, inner) : inner, c.pool()));
        for (int64_t i = 0; i < std::ssize(places); ++i) {
          float* out = y.mutable_data<float>() + places[i] / k * hidden;
          std::transform(out, out + hidden, outer.data<float>() + i * hidden, out,
                         [share = routing.shares[places[i]]](float sum, float value) {
                           return sum + share * value;
                         });
        }
        return OkStatus();
      });
}

constexpr Kernel kKernels[] = {
    {"GroupedMatMul", 1, GroupedMatMul},
    Kernel{"com.microsoft.MoE com.microsoft.QMoE", 1, MixtureOfExperts}.Checking(CheckMixture),
};

}  // namespace

absl::Span<const Kernel> ExpertsKernels() { return kKernels; }

}  // namespace tenon::core
