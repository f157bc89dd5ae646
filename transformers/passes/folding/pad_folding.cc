// Conv(Pad(x)) -> Conv(x), for a border of zeros on the spatial axes; AveragePool likewise.
// A ConvInteger or a QLinearConv takes a border of its zero point.
//
// Not MaxPool: a zero can win the maximum, and the pool's own padding never does.
#include "absl/algorithm/container.h"
#include "graph/operators/pad.h"
#include "transformers/matching/builders.h"
#include "transformers/matching/constants.h"
#include "transformers/matching/producers.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// An omitted one is 0.
std::optional<double> FillOf(const Value* value, const Rewriter& rewriter) {
  if (!value) return 0;
  const Tensor* tensor = ConstantOf(value);
  if (!tensor || tensor->size() != 1) return std::nullopt;
  const std::vector<double> number = Converted(*tensor, DType::kDouble, rewriter).ToDoubles();
  return number.empty() ? std::nullopt : std::optional(number[0]);
}

// Whether the Pad adds what `window` itself would pad with.
bool PadsWithZeros(const Node& pad, const Node& window, const Rewriter& rewriter) {
  if (pad.op().String("mode", "constant") != "constant" || pad.op().Float("value", 0) != 0)
    return false;
  const bool is_quantized = window.Is("ConvInteger") || window.Is("QLinearConv");
  const Value* zero = is_quantized ? window.input(2) : nullptr;
  const std::optional<double> fill = FillOf(pad.input(2), rewriter);
  return (zero && zero == pad.input(2)) || (fill && fill == FillOf(zero, rewriter));
}

// The pads in a window's order. Nothing if one crops, or is on the batch or the channels.
std::optional<Ints> SpatialPads(const Operands& pad) {
  const int rank = pad.input(0).rank();
  const std::optional<Ints> given = pad.IntsParam("pads", 1);
  const std::optional<Ints> axes = pad.IntsParam("axes", 3);
  if (rank < 3 || !given || !axes) return std::nullopt;
  const StatusOr<Ints> all = PadsPerAxis(*given, pad.Has(3) ? &*axes : nullptr, rank);
  if (!all.ok()) return std::nullopt;
  Ints spatial;
  for (int i = 0; i < 2 * rank; ++i) {
    const bool is_spatial = i % rank >= 2;
    if (is_spatial ? (*all)[i] < 0 : (*all)[i] != 0) return std::nullopt;
    if (is_spatial) spatial.push_back((*all)[i]);
  }
  return spatial;
}

// Whether the pool, counting all of `pads` as zeros, would have the same windows and divisors.
bool PoolCanTake(const Op& pool, const Dims& x, const Ints& own, const Ints& pads) {
  const Ints kernel = pool.IntList("kernel_shape");
  if (pool.Flag("ceil_mode") || 2 * kernel.size() != pads.size()) return false;
  for (size_t i = 0; i < pads.size(); ++i) {
    // Runtimes refuse padding as wide as the window, and an empty image.
    const size_t axis = i % kernel.size();
    if (pads[i] >= kernel[axis] || x[axis + 2].lower() < 1) return false;
    if (pool.Flag("count_include_pad")) continue;
    // A window that overhangs would come to count its taps past the border.
    const bool may_overhang =
        x[axis + 2].lower() < kernel[axis] - pads[axis] - pads[axis + kernel.size()];
    if (own[i] != 0 || (may_overhang && pool.opset() < 19)) return false;
  }
  return true;
}

Outcome Fold(const Node& node, Rewriter& rewriter) {
  const Node* pad = SoleProducer(node.input(0), "Pad");
  if (!pad) return Decline("its input is not a Pad that only it reads");
  if (!PadsWithZeros(*pad, node, rewriter)) return Decline("the Pad does not pad with zeros");
  if (ReadsDequantized(*pad)) return Decline("the Pad is quantized");
  std::optional<Ints> pads = SpatialPads(rewriter.operands(*pad));
  if (!pads) return Decline("the Pad does not just extend the spatial axes");
  const Ints own = node.op().IntList("pads", Ints(pads->size(), 0));
  const std::string_view mode = node.op().String("auto_pad", "NOTSET");
  if (own.size() != pads->size() ||
      (mode != "NOTSET" && (mode != "VALID" || node.op().Has("pads"))))
    return Decline("its own padding depends on the size");
  absl::c_transform(*pads, own, pads->begin(), std::plus<>());

  Attributes attributes = With(node.op().attributes(), {"pads", *pads});
  std::erase_if(attributes, [](const Attribute& old) { return old.name == "auto_pad"; });
  if (node.Is("AveragePool")) {
    if (!PoolCanTake(node.op(), rewriter.operands(*pad).shape(0), own, *pads))
      return Decline("the AveragePool would count the padding differently");
    attributes = With(std::move(attributes), {"count_include_pad", int64_t{1}});
  }
  std::vector<const Value*> inputs = node.inputs();
  inputs[0] = pad->input(0);
  return ReplaceAndPrune(node.output(0),
                         rewriter.Make(node.op().type(), inputs, std::move(attributes)), rewriter);
}

}  // namespace

Transformer PadFolding() {
  return {"Folds a border of zeros into the padding of a convolution or an AveragePool",
          {"AveragePool", "Conv", "ConvInteger", "QLinearConv"},
          Fold};
}

}  // namespace tenon::core
