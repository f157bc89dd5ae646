// tenon.MaxPool(DequantizeLinear(x, scale)) -> DequantizeLinear(tenon.MaxPool(x), scale)
//
// A positive scale keeps the order of the elements, and bytes are quicker to pool than floats.
#include "graph/operators/window.h"
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// A window of nothing but padding gives the lowest value of the type that is pooled.
bool EveryWindowMeetsTheImage(const Node& pool, const Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.fact(pool.input(0)).shape;
  const StatusOr<Window> window = ResolveWindow(pool.op(), pool.op().IntList("kernel_shape"));
  if (!shape || !window.ok() || shape->size() != window->size() + 2) return false;
  for (size_t i = 0; i < window->size(); ++i) {
    const WindowAxis& axis = (*window)[i];
    if (axis.dilation != 1 || std::max(axis.pad_begin, axis.pad_end) >= axis.kernel ||
        !SurelyAtMost(1, (*shape)[i + 1]))
      return false;
  }
  return true;
}

Outcome Hoist(const Node& pool, Rewriter& rewriter) {
  const Node* dequantize = SoleProducer(pool.input(0), "DequantizeLinear");
  if (!dequantize || !IsLowerableFloat(pool, rewriter))
    return Decline("it is not the only reader of a DequantizeLinear");
  std::vector<const Value*> inputs = dequantize->inputs();
  const DType dtype = rewriter.fact(inputs[0]).dtype;
  const double scale = NumberOf(inputs[1]).value_or(0);
  // A larger one could give an infinity, which pooling floats would make finite.
  const double largest = LargestFinite(DType::kFloat) / 256;
  if ((dtype != DType::kInt8 && dtype != DType::kUint8) || !(scale > 0 && scale < largest))
    return Decline("its input is not of 8-bit integers with one positive scale");
  if (dequantize->input(2) && !HasOneElement(inputs[2], rewriter))
    return Decline("it has a zero point for each channel");
  if (!EveryWindowMeetsTheImage(pool, rewriter)) return Decline("a window may be all padding");
  inputs[0] = rewriter.Make("tenon.MaxPool", {inputs[0]}, pool.op().attributes());
  return ReplaceAndPrune(pool.output(0), rewriter.Make("DequantizeLinear", inputs), rewriter);
}

}  // namespace

Transformer PoolHoisting() {
  return {"Takes the maxima of quantized integers before they are dequantized",
          {"tenon.MaxPool"},
          Hoist};
}

}  // namespace tenon::core
