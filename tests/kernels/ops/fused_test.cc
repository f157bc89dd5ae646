#include <limits>

#include "absl/strings/substitute.h"
#include "tests/support/each_instruction_set.h"

namespace tenon::core::test {
namespace {

using FusedTest = EachInstructionSet;
TENON_FOR_EACH_INSTRUCTION_SET(FusedTest);

Tensor RunOne(std::string_view node, const std::vector<Tensor>& inputs, int threads = 1) {
  return Must(RunNodeOn(node, inputs, kDefaultOpset, threads))[0];
}

TEST_P(FusedTest, ADepthwiseBlockAgreesWithItsStagesAcrossBands) {
  constexpr int64_t kWide = 70;
  for (int trial = 0; trial < 6; ++trial) {
    const std::string window = absl::Substitute(
        "<group = $0, strides = [$1, 1], dilations = [$2, 1], pads = [$3, 1, 2, 0]>", kWide,
        1 + trial % 3, 1 + trial / 3, Between(0, 6));
    const Tensor x = Floats({1 + trial % 2, 43, 61, 3});
    const Tensor expand = Floats({kWide, 3, 1, 1});
    const Tensor w = Floats({kWide, 1, 2, 3});
    const Tensor project = Floats({2, kWide, 1, 1});
    const Tensor wide = RunOne("y = tenon.Conv (x, w)", {x, expand});
    const Tensor filtered = RunOne("y = tenon.Conv " + window + " (x, w)", {wide, w});
    const Tensor expected = RunOne("y = tenon.Conv (x, w)", {filtered, project});
    const std::string block = "y = tenon.DepthwiseBlock " + window;
    const int threads = 1 + trial / 2;
    EXPECT_TRUE(IsClose(RunOne(block + R"((x, w, "", e, "", p))", {x, w, expand, project}, threads),
                        expected));
    EXPECT_TRUE(
        IsClose(RunOne(block + R"((x, w, "", "", "", p))", {wide, w, project}, threads), expected));
    EXPECT_TRUE(IsClose(RunOne(block + R"((x, w, "", e))", {x, w, expand}, threads), filtered));
  }
}

// With one head, [1, tokens, 1, size] and [1, 1, tokens, size] are the same elements.
TEST_P(FusedTest, AttentionSkipsOnlyKeysThatCanHaveNoWeight) {
  constexpr int64_t kTokens = 80;
  for (const float hidden : {-std::numeric_limits<float>::infinity(), -3e38F, -10000.0F, -200.0F}) {
    for (const char* scale : {"1.0", "500.0"}) {
      std::vector<float> causal(kTokens * kTokens);
      for (int64_t i = 0; i < std::ssize(causal); ++i)
        causal[i] = i % kTokens > i / kTokens ? hidden : 0;
      const Shape heads = {1, 1, kTokens, 4};
      const std::vector<Tensor> inputs = {Floats(heads), Floats(heads), Floats(heads),
                                          Tensor::Of<float>({kTokens, kTokens}, causal)};
      EXPECT_TRUE(IsClose(
          RunOne(absl::StrCat("y = tenon.Attention <scale = ", scale, R"(> (q, k, v, "", b))"),
                 inputs)
              .Reshaped(heads),
          Must(RunNodeOn(absl::StrCat("y = Attention <scale = ", scale, "> (q, k, v, b)"), inputs,
                         23))[0]))
          << hidden << " at a scale of " << scale;
    }
  }
}

}  // namespace
}  // namespace tenon::core::test
