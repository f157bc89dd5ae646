// tenon.Conv(x, w) -> tenon.Conv<winograd = 1>(x, w), for 3 x 3 filters of floats.
//
// The kernel may then use Winograd's method, where the size of the image makes that quicker.
#include "transformers/lowering/fused_product.h"
#include "transformers/matching/rounding.h"

namespace tenon::core {
namespace {

Outcome Select(const Node& conv, Rewriter& rewriter) {
  // With fewer channels on either side, the transforms take longer than they save.
  constexpr int64_t kMinChannels = 8;
  const Op& op = conv.op();
  const Fact& w = rewriter.fact(conv.input(ProductInput::kW));
  const Shape shape = w.StaticShape().value_or(Shape());
  const Ints ones = {1, 1};
  if (w.dtype != DType::kFloat || shape.size() != 4 || shape[2] != 3 || shape[3] != 3 ||
      std::min(shape[0], shape[1]) < kMinChannels || op.Int("group", 1) != 1 ||
      op.IntList("strides", ones) != ones || op.IntList("dilations", ones) != ones)
    return Decline("it is not a plain 3 x 3 convolution of floats with enough channels");
  if (op.Flag("winograd")) return Decline("it is selected already");
  if (conv.input(ProductInput::kYZero) || !ToleratesNoise(conv, rewriter))
    return Decline("its result may be exact, or reaches a step function, a divisor or a root");
  FusedProduct product = FusedProduct::Of(conv);
  product.attributes.push_back({"winograd", int64_t{1}});
  return rewriter.Replace(conv.output(0), product.Make(rewriter));
}

}  // namespace

Transformer WinogradSelection() {
  return {"Allows a 3 x 3 convolution Winograd's method, where nothing reads its exact sums",
          {"tenon.Conv"},
          Select};
}

}  // namespace tenon::core
