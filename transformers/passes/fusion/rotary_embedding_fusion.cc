// x * cos + Concat(-second, first) * sin  ->  RotaryEmbedding(x, half of cos, half of sin)
//
// x is [batch, heads, tokens, size]. The operator turns both halves of a head by the same angles,
// so each table must be seen to repeat, as in Cos(Concat(angles, angles)).
#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/traits.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/pruning.h"
#include "transformers/matching/rotary.h"
#include "transformers/matching/views.h"

namespace tenon::core {
namespace {

constexpr int kMaxDepth = 8;

// The first half of each row. No tensor unless the second half is the same.
Tensor RepeatedHalf(const Tensor& table, const Rewriter& rewriter) {
  if (table.rank() == 0 || table.dim(-1) % 2 != 0) return {};
  const auto part = [&](int64_t begin, int64_t end) {
    const auto list = [](int64_t entry) { return Tensor::Scalar(entry).Reshaped({1}); };
    return Computed("Slice", {table, list(begin), list(end), list(-1)}, {}, rewriter);
  };
  const Tensor first = part(0, table.dim(-1) / 2);
  return first == part(table.dim(-1) / 2, table.dim(-1)) ? first : Tensor();
}

// The input whose rows the node passes on, or maps element by element. Otherwise -1.
int RowInput(const Node& node, const Rewriter& rewriter) {
  const auto row_of = [&](const Value* value) {
    const Dims shape = rewriter.fact(value).shape.value_or(Dims());
    return shape.empty() ? Dim::Unknown() : shape.back();
  };
  if (HasTrait(node.op(), Trait::kElementwise) && node.num_inputs() <= 2) {
    const int i = HasOneElement(node.input(0), rewriter) ? 1 : 0;
    return node.input(i) && (node.num_inputs() == 1 || HasOneElement(node.input(1 - i), rewriter))
               ? i
               : -1;
  }
  if (node.Is("Gather")) {
    const int rank = rewriter.fact(node.input(0)).rank();
    return ResolveAxis(node.op().Int("axis", 0), std::max(rank, 0)).value_or(rank) < rank - 1 ? 0
                                                                                              : -1;
  }
  const bool is_view = node.Is("Unsqueeze") || node.Is("Squeeze");
  return is_view && SurelyEqual(row_of(node.input(0)), row_of(node.output(0))) ? 0 : -1;
}

// How to compute one half of a table whose halves are equal.
class HalfTable {
 public:
  HalfTable(const Value* table, const Rewriter& rewriter) {
    for (const Node* node = rewriter.Inspect(table); node && steps_.size() < kMaxDepth;
         node = rewriter.Inspect(table)) {
      if (node->Is("Concat") && node->num_inputs() == 2 && node->input(0) == node->input(1) &&
          IsAlongLastAxis(*node, rewriter))
        source_ = node->input(0);
      const int input = RowInput(*node, rewriter);
      if (input < 0) return;
      steps_.emplace_back(node, input);
      table = node->input(input);
    }
    const Tensor* tensor = ConstantOf(table);
    // The whole table stays until the last layer that reads it is fused.
    if (tensor && tensor->byte_size() <= rewriter.weight_budget())
      constant_ = RepeatedHalf(*tensor, rewriter);
  }

  bool exists() const { return source_ || constant_; }

  const Value* Make(Rewriter& rewriter) const {
    const Value* half = source_ ? source_ : rewriter.Constant(constant_);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      std::vector<const Value*> inputs = step->first->inputs();
      inputs[step->second] = half;
      half = Remake(*step->first, inputs, rewriter);
    }
    return half;
  }

 private:
  std::vector<std::pair<const Node*, int>> steps_;  // the last first, each with its RowInput
  const Value* source_ = nullptr;
  Tensor constant_;
};

// The view of half a table as [batch or 1, tokens, size / 2], if it is the same for all heads.
std::optional<View> PlanCache(const Value* table, const Dims& x, const Rewriter& rewriter) {
  Dims half = *rewriter.fact(table).shape;
  half.back() = FloorDiv(half.back(), 2);
  Dims lifted = half;
  lifted.insert(lifted.begin(), x.size() - half.size(), 1);
  if (lifted[1] != 1 || !SurelyEqual(lifted[2], x[2]) ||
      (lifted[0] != 1 && !SurelyEqual(lifted[0], x[0])))
    return std::nullopt;
  return PlanView(half, {lifted[0], lifted[2], lifted[3]}, rewriter);
}

// Runtimes want a table for each entry of the batch.
const Value* ForWholeBatch(const Value* cache, const Value* x, Rewriter& rewriter) {
  if (SurelyEqual(rewriter.fact(cache).shape->front(), rewriter.fact(x).shape->front()))
    return cache;
  const Value* batch = rewriter.Make("Shape", {x}, {{"end", int64_t{1}}});
  const Value* ones = rewriter.Constant(Tensor::Vector<int64_t>({1, 1}));
  return rewriter.Make("Expand",
                       {cache, rewriter.Make("Concat", {batch, ones}, {{"axis", int64_t{0}}})});
}

Outcome Fuse(const Node& add, Rewriter& rewriter) {
  if (rewriter.level() == Level::kAll) return Decline("RotaryFusion takes the tables as they are");
  if (!rewriter.Has("RotaryEmbedding")) return Decline("RotaryEmbedding needs opset 23");
  const std::optional<RotaryOperands> rotary = MatchRotary(add, rewriter);
  if (!rotary) return Decline("it is not the last node of the formula");
  const Fact x = rewriter.fact(rotary->x);
  if (x.dtype != DType::kFloat || x.rank() != 4)
    return Decline("its input is not 4 axes of floats");
  const HalfTable cos(rotary->cos, rewriter);
  const HalfTable sin(rotary->sin, rewriter);
  if (!cos.exists() || !sin.exists()) return Decline("the halves of a table may differ");
  const std::optional<View> cos_view = PlanCache(rotary->cos, *x.shape, rewriter);
  const std::optional<View> sin_view = PlanCache(rotary->sin, *x.shape, rewriter);
  if (!cos_view || !sin_view) return Decline("a table does not have one row for each token");
  const auto cache = [&](const HalfTable& table, const View& view) {
    return ForWholeBatch(MakeView(view, table.Make(rewriter), rewriter), rotary->x, rewriter);
  };
  return ReplaceAndPrune(
      add.output(0),
      rewriter.Make("RotaryEmbedding", {rotary->x, cache(cos, *cos_view), cache(sin, *sin_view)}),
      rewriter);
}

}  // namespace

Transformer RotaryEmbeddingFusion() {
  return {"Makes one RotaryEmbedding of its formula", {"Add"}, Fuse};
}

}  // namespace tenon::core
