// Clip(Relu(x)), Relu(Clip(x)) and Clip(Clip(x)) -> Clip(x); Relu(Relu(x)) -> Relu(x).
#include <cmath>

#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

const Value* MakeClip(const Value* x, DType dtype, const Interval& interval, Rewriter& rewriter) {
  std::vector<const Value*> inputs = {x};
  Attributes attributes;
  const double largest = LargestFinite(dtype);
  for (const auto& [name, bound, by_default] :
       {std::tuple("min", interval.low, -largest), {"max", interval.high, largest}}) {
    if (bound == by_default) {
      inputs.push_back(nullptr);
    } else if (rewriter.opset() >= 11) {
      inputs.push_back(rewriter.Constant(dtype == DType::kFloat
                                             ? Tensor::Scalar(static_cast<float>(bound))
                                             : Tensor::Scalar(bound)));
    } else {
      attributes.push_back({name, static_cast<float>(bound)});
    }
  }
  while (!inputs.back()) inputs.pop_back();
  return rewriter.Make("Clip", inputs, std::move(attributes));
}

Outcome Merge(const Node& outer, Rewriter& rewriter) {
  const Node* inner = SoleProducer(outer.input(0));
  if (inner && inner->Is("Relu") && outer.Is("Relu"))
    return ReplaceAndPrune(outer.output(0), rewriter.Inspect(outer.input(0))->output(0), rewriter);
  const std::optional<Interval> first = inner ? IntervalOf(*inner, rewriter) : std::nullopt;
  const std::optional<Interval> second = IntervalOf(outer, rewriter);
  if (!first || !second)
    return Decline("it does not follow a Clip or a Relu, or a bound is not constant");
  const DType dtype = rewriter.fact(outer.output(0)).dtype;
  if (!IsFloatOrDouble(dtype)) return Decline("its type is neither float nor double");
  const Interval both = {std::clamp(first->low, second->low, second->high),
                         std::clamp(first->high, second->low, second->high)};
  if (both.low == both.high && std::isinf(both.low)) return Decline("its result is infinite");
  return ReplaceAndPrune(outer.output(0), MakeClip(inner->input(0), dtype, both, rewriter),
                         rewriter);
}

}  // namespace

Transformer ClipMerging() {
  return {"Merges a Relu or a Clip of another", {"Clip", "Relu"}, Merge};
}

}  // namespace tenon::core
