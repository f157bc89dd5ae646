// Max(Min(x, high), low) -> Clip(x, low, high), and the same for any two of Clip, Relu, and a Min
// or a Max with a constant. Two Mins become one Min, and two Maxes one Max.
#include <cmath>

#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A node that limits `x` to an interval.
struct Clamp {
  const Value* x;
  Interval interval;
};

std::optional<Clamp> AsClamp(const Node& node, const Rewriter& rewriter) {
  if (!node.Is("Min") && !node.Is("Max")) {
    // Of other types, a Clip's bounds are not read.
    if (node.Is("Clip") && !IsFloatOrDouble(rewriter.fact(node.output(0)).dtype))
      return std::nullopt;
    const std::optional<Interval> interval = IntervalOf(node, rewriter);
    return interval ? std::optional(Clamp{node.input(0), *interval}) : std::nullopt;
  }
  const int side = node.input(0)->is_constant() ? 0 : 1;
  if (node.num_inputs() != 2 || !IsScalarOperand(node, side, rewriter)) return std::nullopt;
  const Tensor& given = *node.input(side)->tensor();
  const Tensor wide = Converted(given, DType::kDouble, rewriter);
  if (!wide) return std::nullopt;
  const double bound = wide.ToDoubles()[0];
  if (std::isnan(bound) || (IsInteger(given.dtype()) && std::abs(bound) >= 0x1p53))
    return std::nullopt;
  return Clamp{node.input(1 - side),
               node.Is("Min") ? Interval{-kInfinity, bound} : Interval{bound, kInfinity}};
}

// The types for which runtimes have a Clip.
bool HasClip(DType dtype, int opset) {
  if (dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kDouble)
    return opset >= 12;
  return dtype == DType::kFloat || (dtype == DType::kFloat16 && opset >= 11);
}

const Value* MakeClip(const Value* x, DType dtype, const Interval& interval, Rewriter& rewriter) {
  std::vector<const Value*> inputs = {x};
  Attributes attributes;
  const double largest = IsInteger(dtype) ? kInfinity : LargestFinite(dtype);
  for (const auto& [name, bound, by_default] :
       {std::tuple("min", interval.low, -largest), {"max", interval.high, largest}}) {
    if (bound == by_default) {
      inputs.push_back(nullptr);
    } else if (rewriter.opset() >= 11) {
      inputs.push_back(rewriter.Constant(Converted(Tensor::Scalar(bound), dtype, rewriter)));
    } else {
      attributes.push_back({name, static_cast<float>(bound)});
    }
  }
  while (!inputs.back()) inputs.pop_back();
  return rewriter.Make("Clip", inputs, std::move(attributes));
}

Outcome Merge(const Node& outer, Rewriter& rewriter) {
  const std::optional<Clamp> second = AsClamp(outer, rewriter);
  const Node* inner = second ? SoleProducer(second->x) : nullptr;
  const std::optional<Clamp> first = inner ? AsClamp(*inner, rewriter) : std::nullopt;
  if (!first) return Decline("it and the node before it do not both have constant bounds");
  if (inner->Is("Relu") && outer.Is("Relu")) return Decline("it only repeats a Relu");
  const Fact& y = rewriter.fact(outer.output(0));
  if (!outer.Is("Clip") && inner->Is(outer.op().name())) {
    const Node& tighter =
        first->interval.low > second->interval.low || first->interval.high < second->interval.high
            ? *inner
            : outer;
    const Value* bound = tighter.input(tighter.input(0)->is_constant() ? 0 : 1);
    return ReplaceAndPrune(outer.output(0), Remake(outer, {first->x, bound}, rewriter), rewriter);
  }
  if (!HasClip(y.dtype, rewriter.opset())) return Decline("there is no Clip for its type");
  if (!y.contents.empty()) return Decline("less would be known of its elements");
  const auto [low, high] = second->interval;
  const Interval both = {std::clamp(first->interval.low, low, high),
                         std::clamp(first->interval.high, low, high)};
  // A Min and a Max whose bounds cross are no clipping.
  const bool has_extremum =
      inner->Is("Min") || inner->Is("Max") || outer.Is("Min") || outer.Is("Max");
  if (both.low == both.high && (has_extremum || std::isinf(both.low)))
    return Decline("its bounds leave only one value");
  return ReplaceAndPrune(outer.output(0), MakeClip(first->x, y.dtype, both, rewriter), rewriter);
}

}  // namespace

Transformer ClipMerging() {
  return {"Makes one Clip of two nodes that are each a Clip, a Relu, a Min or a Max",
          {"Clip", "Max", "Min", "Relu"},
          Merge};
}

}  // namespace tenon::core
