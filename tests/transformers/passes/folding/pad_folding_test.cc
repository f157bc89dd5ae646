#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class PadFoldingTest : public TransformerTest {
 protected:
  PadFoldingTest() : TransformerTest({"PadFolding", "DeadCodeElimination"}) {}
};

std::string Padding(std::string_view pads, std::string_view pad, std::string_view conv = "Conv") {
  return absl::StrCat("g (float[2, 1, 5] x) => (y) <float[1, 1, 2] w = {1, 2}, int64[6] pads = {",
                      pads, "}> { t = ", pad, " y = ", conv, " (t, w) }");
}

TEST_F(PadFoldingTest, AddsToTheConvsOwnPads) {
  ExpectRewrite(Padding("0, 0, 1, 0, 0, 2", "Pad (x, pads)", "Conv <pads = [1, 0]>"),
                "g (float[2, 1, 5] x) => (y) <float[1, 1, 2] w = {1, 2}> { y = Conv <pads = [2, "
                "2]> (x, w) }");
}

TEST_F(PadFoldingTest, ReadsTheAttributesOfOldOpsets) {
  ExpectRewrite(R"(
    g (float[N, 1, T] x, float[1, 1, 2] w) => (y) {
      t = Pad <pads = [0, 0, 1, 0, 0, 0]> (x) y = Conv <auto_pad = "VALID"> (t, w)
    })",
                "g (float[N, 1, T] x, float[1, 1, 2] w) => (y) { y = Conv <pads = [1, 0]> (x, w) }",
                9);
}

TEST_F(PadFoldingTest, KeepsACropAndAPadOfTheBatch) {
  ExpectUnchanged(Padding("0, 0, -1, 0, 0, 1", "Pad (x, pads)"));
  ExpectUnchanged(Padding("1, 0, 1, 0, 0, 1", "Pad (x, pads)"));
}

TEST_F(PadFoldingTest, KeepsAnotherBorder) {
  ExpectUnchanged(R"(
    g (float[2, 1, 5] x, float[1, 1, 2] w) => (y) <int64[6] pads = {0, 0, 1, 0, 0, 1}, float one = {1}> {
      t = Pad (x, pads, one) y = Conv (t, w)
    })");
  ExpectUnchanged(Padding("0, 0, 1, 0, 0, 1", R"(Pad <mode = "edge"> (x, pads))"));
}

TEST_F(PadFoldingTest, KeepsAConvThatPadsByItself) {
  ExpectUnchanged(
      Padding("0, 0, 1, 0, 0, 1", "Pad (x, pads)", R"(Conv <auto_pad = "SAME_UPPER">)"));
}

std::string Pooling(std::string_view pool) {
  return absl::StrCat(
      "g (float[N, 1, 5] x) => (y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> { t = Pad (x, pads) y = ",
      pool, " (t) }");
}

TEST_F(PadFoldingTest, MakesAnAveragePoolCountTheBorder) {
  ExpectRewrite(Pooling("AveragePool <kernel_shape = [3]>"), R"(
    g (float[N, 1, 5] x) => (y) {
      y = AveragePool <kernel_shape = [3], pads = [1, 1], count_include_pad = 1> (x)
    })");
}

TEST_F(PadFoldingTest, KeepsAPoolThatWouldSeeTheBorderOtherwise) {
  ExpectUnchanged(Pooling("AveragePool <kernel_shape = [3], pads = [1, 0]>"));
  ExpectUnchanged(Pooling("AveragePool <kernel_shape = [2], strides = [2], ceil_mode = 1>"));
  ExpectUnchanged(Pooling("AveragePool <kernel_shape = [1]>"));
  ExpectUnchanged(Pooling("MaxPool <kernel_shape = [3]>"));
}

TEST_F(PadFoldingTest, GivesAConvOfIntegersABorderOfItsZeroPoint) {
  const std::string head = "g (uint8[N, 1, 3] x) => (y) <uint8[1, 1, 2] w = {1, 2}, uint8 z = {7}";
  const std::string padded = head + ", int64[6] p = {0, 0, 1, 0, 0, 1}> ";
  ExpectRewrite(padded + "{ t = Pad (x, p, z) y = ConvInteger (t, w, z) }",
                head + "> { y = ConvInteger <pads = [1, 1]> (x, w, z) }");
  ExpectUnchanged(padded + "{ t = Pad (x, p) y = ConvInteger (t, w, z) }");
  ExpectUnchanged(padded + "{ t = Pad (x, p, z) y = ConvInteger (t, w) }");
}

TEST_F(PadFoldingTest, GivesAQLinearConvABorderOfItsZeroPoint) {
  const std::string head =
      "g (uint8[N, 1, 3] x) => (y) <uint8[1, 1, 2] w = {1, 2}, uint8 z = {0}, float s = {0.25}";
  ExpectRewrite(head +
                    ", int64[6] p = {0, 0, 1, 0, 0, 1}> { t = Pad (x, p) y = QLinearConv (t, s, z, "
                    "w, s, z, s, z) }",
                head + "> { y = QLinearConv <pads = [1, 1]> (x, s, z, w, s, z, s, z) }");
}

}  // namespace
}  // namespace tenon::core::test
