#include "kernels/product/winograd.h"

#include <cmath>

#include "graph/operators/channels.h"
#include "kernels/loops/strided.h"
#include "kernels/product/packed_weights.h"
#include "tests/support/each_instruction_set.h"

namespace tenon::core::test {
namespace {

class WinogradTest : public EachInstructionSet {
 protected:
  // Whether the method was used. If so, it must agree with the direct one. `x` has its channels
  // last.
  bool Convolves(const Tensor& x, int64_t filters, int threads) {
    const Tensor w = Floats({filters, x.dim(3), 3, 3});
    const Op op("", "Conv", kDefaultOpset, {{"pads", Ints{1, 0, 2, 1}}});
    const WindowPlan plan =
        Must(WindowPlan::OfConvolution(op, ChannelsFirst(x.shape()), w.shape()));
    Tensor y =
        Must(Tensor::Allocate(DType::kFloat, ChannelsLast(plan.OutputShape(x.dim(0), filters))));
    ThreadPool pool(threads);
    const PackedRight packed =
        Pack({w}, {filters, 9 * x.dim(3), x.dim(3), 9, 9, 3}, PackedRight::kKept);
    if (!ConvolveByWinograd(plan, x, packed, {y.mutable_data(), filters}, pool)) return false;
    const Tensor image = Must(Transposed(x, ToChannelsFirst(4), pool));
    const Tensor direct = Must(RunNodeOn("y = Conv <pads = [1, 0, 2, 1]> (x, w)", {image, w}))[0];
    EXPECT_TRUE(IsClose(y, Must(Transposed(direct, ToChannelsLast(4), pool)))) << ToString(x);
    return true;
  }
};
TENON_FOR_EACH_INSTRUCTION_SET(WinogradTest);

TEST_P(WinogradTest, AgreesWithTheDirectMethod) {
  EXPECT_TRUE(Convolves(Floats({1, 11, 13, 70}), 37, 1)) << "one block, and two chunks of channels";
  EXPECT_TRUE(Convolves(Floats({2, 18, 36, 29}), 15, 3)) << "blocks that share their filters";
}

TEST_P(WinogradTest, LeavesSmallImagesToTheDirectMethod) {
  EXPECT_FALSE(Convolves(Floats({1, 2, 2, 32}), 32, 1));
}

TEST_P(WinogradTest, LetsNoOutlierSpreadToItsNeighbours) {
  Tensor x = Floats({1, 11, 13, 32});
  EXPECT_TRUE(Convolves(x, 32, 1));
  for (const float outlier : {NAN, INFINITY, -1e9F}) {
    x.mutable_data<float>()[(4 * 13 + 5) * int64_t{32}] = outlier;
    EXPECT_FALSE(Convolves(x, 32, 1)) << outlier;
  }
  for (float& element : absl::MakeSpan(x.mutable_data<float>(), x.size()))
    element = static_cast<float>(Between(-1'000'000, 1'000'000));
  EXPECT_TRUE(Convolves(x, 32, 1)) << "all are large";
}

}  // namespace
}  // namespace tenon::core::test
