// Gives a Resize constant scales in place of computed sizes that are fixed multiples of the
// input's.
//
//   x: [N, 3, H, W]   Resize(x, sizes = Concat(N, 3, 2 * H, 2 * W))  ->  Resize(x, scales = [1, 1,
//   2, 2])
#include "graph/operators/resize.h"
#include "transformers/matching/prediction.h"
#include "transformers/matching/pruning.h"

namespace tenon::core {
namespace {

// Only a whole number of eighths, which is exact at any precision that a runtime may use.
std::optional<float> ScaleBetween(const Dim& from, const Dim& to) {
  constexpr int64_t kParts = 8;
  if (SurelyEqual(from, to)) return 1;
  const Dim parts = from == 0 ? Dim::Unknown() : ExactQuotient(to * kParts, from);
  if (!parts.is_constant() || parts.offset() < 1 || parts.offset() > 1024 * kParts)
    return std::nullopt;
  return static_cast<float>(parts.offset()) / kParts;
}

Outcome Fold(const Node& resize, Rewriter& rewriter) {
  if (!resize.input(3) || resize.input(3)->is_constant())
    return Decline("it has no computed sizes");
  if (KeepsAspectRatio(resize.op())) return Decline("it keeps the aspect ratio");
  const Fact& x = rewriter.fact(resize.input(0));
  const std::optional<Dims> sizes = rewriter.fact(resize.input(3)).Elements();
  const StatusOr<Ints> axes = ResizedAxes(resize.op(), std::max(x.rank(), 0));
  if (!x.shape || !sizes || sizes->empty() || !axes.ok() || axes->size() != sizes->size())
    return Decline("its sizes are not known");
  std::vector<float> scales;
  for (size_t i = 0; i < axes->size(); ++i) {
    const std::optional<float> scale = ScaleBetween((*x.shape)[(*axes)[i]], (*sizes)[i]);
    if (!scale) return Decline("a size is no fixed multiple of the input's");
    scales.push_back(*scale);
  }
  const Tensor tensor = Tensor::Vector<float>(scales);
  const Fact fact = Fact::OfConstant(std::make_shared<const Tensor>(tensor));
  if (!SaysAsMuch(Predict(resize.op(), {&x, nullptr, &fact}, rewriter), resize.output(0), rewriter))
    return Decline("a size may be too large to be scaled exactly in float");
  return ReplaceAndPrune(
      resize.output(0),
      rewriter.Make("Resize", {resize.input(0), resize.input(1), rewriter.Constant(tensor)},
                    resize.op().attributes()),
      rewriter);
}

}  // namespace

Transformer ResizeTargetFolding() {
  return {"Gives a Resize constant scales in place of computed sizes", {"Resize"}, Fold};
}

}  // namespace tenon::core
