// Conv(Pad(x)) -> Conv(x), for a border of zeros on the spatial axes.
#include "absl/algorithm/container.h"
#include "graph/formulas/pad.h"
#include "transformers/passes/support/nodes.h"
#include "transformers/passes/support/pruning.h"

namespace tenon {
namespace {

bool PadsWithZeros(const Node& pad) {
  if (pad.op().String("mode", "constant") != "constant") return false;
  return pad.input(2) ? NumberOf(pad.input(2)) == 0 : pad.op().Float("value", 0) == 0;
}

// The pads in Conv's order. Nothing if one crops, or is on the batch or the channels.
std::optional<Ints> SpatialPads(const Operands& pad) {
  const int rank = pad.input(0).rank();
  const std::optional<Ints> given = pad.IntsParam("pads", 1);
  const std::optional<Ints> axes = pad.IntsParam("axes", 3);
  if (rank < 3 || !given || !axes) return std::nullopt;
  const StatusOr<Ints> all = PadsPerAxis(*given, *axes, rank);
  if (!all.ok()) return std::nullopt;
  Ints spatial;
  for (int i = 0; i < 2 * rank; ++i) {
    const bool is_spatial = i % rank >= 2;
    if (is_spatial ? (*all)[i] < 0 : (*all)[i] != 0) return std::nullopt;
    if (is_spatial) spatial.push_back((*all)[i]);
  }
  return spatial;
}

Outcome Fold(const Node& conv, Rewriter& rewriter) {
  const Node* pad = SoleProducer(conv.input(0), "Pad");
  if (!pad) return Decline("its input is not a Pad that only it reads");
  if (!PadsWithZeros(*pad)) return Decline("the border is not of zeros");
  if (ReadsDequantized(*pad)) return Decline("the Pad is quantized");
  std::optional<Ints> pads = SpatialPads(rewriter.operands(*pad));
  if (!pads) return Decline("the Pad does not just extend the spatial axes");
  const Ints own = conv.op().IntList("pads", Ints(pads->size(), 0));
  const std::string_view mode = conv.op().String("auto_pad", "NOTSET");
  if (own.size() != pads->size() ||
      (mode != "NOTSET" && (mode != "VALID" || conv.op().Has("pads"))))
    return Decline("its own padding depends on the size");
  absl::c_transform(*pads, own, pads->begin(), std::plus<>());

  Attributes attributes = With(conv.op().attributes(), {"pads", *pads});
  std::erase_if(attributes, [](const Attribute& old) { return old.name == "auto_pad"; });
  std::vector<const Value*> inputs = conv.inputs();
  inputs[0] = pad->input(0);
  return ReplaceAndPrune(conv.output(0), rewriter.Make("Conv", inputs, std::move(attributes)),
                         rewriter);
}

}  // namespace

Transformer PadFolding() {
  return {"PadFolding", "Folds a border of zeros into a Conv's own padding", {"Conv"}, Fold};
}

}  // namespace tenon
