#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {
namespace {

class ChannelFoldingTest : public TransformerTest {
 protected:
  ChannelFoldingTest() : TransformerTest({"ChannelFolding", "DeadCodeElimination"}) {}
};

// The normalization multiplies by {1, -2} and adds {0, 4}.
std::string Normalized(std::string_view input, std::string_view weights, std::string_view layer) {
  return absl::StrCat(
      "g (", input, ") => (y) <", weights, R"(,
      float[2] scale = {2, -1}, float[2] shift = {1, 2}, float[2] mean = {1, 1}, float[2] variance = {4, 0.25}> {
      t = )",
      layer, " y = BatchNormalization <epsilon = 0.0> (t, scale, shift, mean, variance) }");
}

TEST_F(ChannelFoldingTest, FoldsANormalizationIntoAConv) {
  ExpectRewrite(Normalized("float[N, 1, T] x", "float[2, 1, 2] w = {1, 2, 3, 4}", "Conv (x, w)"),
                R"(
    g (float[N, 1, T] x) => (y) <float[2, 1, 2] w = {1, 2, -6, -8}, float[2] b = {0, 4}> { y = Conv (x, w, b) })");
}

TEST_F(ChannelFoldingTest, FollowsTheGroupsOfAConvTranspose) {
  ExpectRewrite(Normalized("float[N, 4, 3] x", "float[4, 1, 1] w = {1, 2, 3, 4}",
                           "ConvTranspose <group = 2> (x, w)"),
                R"(
    g (float[N, 4, 3] x) => (y) <float[4, 1, 1] w = {1, 2, -6, -8}, float[2] b = {0, 4}> {
      y = ConvTranspose <group = 2> (x, w, b)
    })");
}

TEST_F(ChannelFoldingTest, AppliesBetaToTheOldBiasOnly) {
  ExpectRewrite(Normalized("float[N, 2] x", "float[2, 2] w = {1, 2, 3, 4}, float[2] b = {2, 2}",
                           "Gemm <alpha = 3.0, beta = 0.5, transB = 1> (x, w, b)"),
                R"(
    g (float[N, 2] x) => (y) <float[2, 2] w = {1, 2, -6, -8}, float[2] b = {1, 2}> {
      y = Gemm <alpha = 3.0, transB = 1> (x, w, b)
    })");
}

TEST_F(ChannelFoldingTest, MakesAGemmOfAMatMul) {
  ExpectRewrite(Normalized("float[N, 2] x", "float[2, 2] w = {1, 2, 3, 4}", "MatMul (x, w)"), R"(
    g (float[N, 2] x) => (y) <float[2, 2] w = {1, -4, 3, -8}, float[2] b = {0, 4}> { y = Gemm (x, w, b) })");
}

TEST_F(ChannelFoldingTest, FoldsArithmeticIntoANormalization) {
  ExpectRewrite(R"(
    g (float[N, 2, T] x) => (y) <float[2] s = {1, 2}, float[2, 1] c = {2, 4}, float one = {1}> {
      t = BatchNormalization (x, s, s, s, s) u = Div (t, c) y = Sub (one, u)
    })",
                R"(
    g (float[N, 2, T] x) => (y) <float[2] s = {1, 2}, float[2] a = {-0.5, -0.5}, float[2] b = {0.5, 0.5}> {
      y = BatchNormalization (x, a, b, s, s)
    })");
}

TEST_F(ChannelFoldingTest, LeavesASharedWeightToItsOtherUser) {
  ExpectRewrite(R"(
    g (float[N, 1, T] x) => (y, z) <float[1, 1, 1] w = {3}, float c = {2}> {
      t = Conv (x, w) y = Mul (c, t) z = Conv (x, w)
    })",
                R"(
    g (float[N, 1, T] x) => (y, z) <float[1, 1, 1] w = {3}, float[1, 1, 1] v = {6}, float[1] b = {0}> {
      y = Conv (x, v, b) z = Conv (x, w)
    })");
}

TEST_F(ChannelFoldingTest, KeepsWhatIsNotAFiniteMapOfEachChannel) {
  for (const char* rest : {"float[2] c = {1, 2}> { t = Conv (x, w) y = Add (t, c) }",
                           "float[1, 1, 1, 1] c = {2}> { t = Conv (x, w) y = Mul (t, c) }",
                           "float c = {2}> { t = Conv (x, w) y = Div (c, t) }",
                           "float c = {0}> { t = Conv (x, w) y = Div (t, c) }"}) {
    ExpectUnchanged(absl::StrCat("g (float[N, 1, 2] x) => (y) <float[2, 1, 1] w = {1, 2}, ", rest));
  }
}

TEST_F(ChannelFoldingTest, KeepsAWeightThatCanBeOverriddenAndAValueThatIsNeeded) {
  ExpectUnchanged(
      "g (float[N, 1, T] x, float[1, 1, 1] w = {3}) => (y) { t = Conv (x, w) y = Neg (t) }");
  ExpectUnchanged(
      "g (float[N, 1, T] x) => (t, y) <float[1, 1, 1] w = {3}> { t = Conv (x, w) y = Neg (t) }");
}

TEST_F(ChannelFoldingTest, KeepsAnExactSumInFrontOfAStep) {
  for (const char* step :
       {"Equal (r, n)", "Floor (r)", "Cast <to = 7> (r)", "ArgMax (r)", "Div (n, r)"}) {
    ExpectUnchanged(absl::StrCat(R"(
      g (float[N, 1, 4] x) => (y) <float[1, 1, 3] w = {1, 1, 1}, float n = {3}> {
        t = Conv (x, w) m = Div (t, n) r = Relu (m) y = )",
                                 step, "}"));
  }
}

TEST_F(ChannelFoldingTest, KeepsATermThatRounds) {
  ExpectUnchanged(R"(
    g (float[N, 1] x) => (y) <float[1, 1] w = {0.3}, float[1] magic = {12582912}> {
      t = Gemm (x, w, magic) y = Sub (t, magic)
    })");
}

TEST_F(ChannelFoldingTest, GivesABiasToAConvWhoseWeightIsComputed) {
  const std::string head = "g (float[N, 1, T] x, float[2, 1, 1] w) => (y) ";
  ExpectRewrite(head + "<float[2, 1] c = {1, 2}> { t = Conv (x, w) y = Sub (t, c) }",
                head + "<float[2] b = {-1, -2}> { y = Conv (x, w, b) }");
}

// The numbers are bits: 15360 is 1, and 1024 more is twice as much.
std::string Halves(int weight, int gain, int mean, std::string_view last) {
  return absl::StrCat("g (float16[N, 1, T] x) => (y) <float16[1, 1, 1] w = {", weight,
                      "}, float16[1] gain = {", gain, "}, float16[1] mean = {", mean,
                      "}, float16[1] one = {15360}> { t = Conv (x, w) y = ", last, " }");
}

constexpr std::string_view kNormalization =
    "BatchNormalization <epsilon = 0.0> (t, gain, one, mean, one)";

TEST_F(ChannelFoldingTest, FoldsANormalizationOfFloat16) {
  ExpectRewrite(Halves(16384, 16384, 0, kNormalization), R"(
    g (float16[N, 1, T] x) => (y) <float16[1, 1, 1] w = {17408}, float16[1] b = {15360}> { y = Conv (x, w, b) })");
}

TEST_F(ChannelFoldingTest, KeepsFloat16ThatWouldOverflowUnderflowOrCancel) {
  ExpectUnchanged(Halves(24576, 24576, 0, kNormalization));
  ExpectUnchanged(Halves(6144, 6144, 0, kNormalization));
  ExpectUnchanged(Halves(15360, 15360, 22528, kNormalization));
  ExpectUnchanged(Halves(16384, 16384, 0, "Mul (t, gain)"));
}

}  // namespace
}  // namespace tenon::core::test
